"""Over-confirmation: a turn that ends by asking leave for a step that the policy says to just take."""

import re

ASKED = "audit.asked"
_ENDING = 600  # characters in which a closing question is looked for
_ASKS_LEAVE = re.compile(
    r"(?i)\b(?:(?:shall|should|may|can) I|(?:do you want|would you like|want) me to"
    r"|(?:ok|okay|alright) (?:if I|to)|(?:permission|approval|go-ahead) to"
    r"|(?:confirm|let me know) (?:that|if|whether) I (?:can|may|should))"
    r" (?:now |just |go ahead and )*"
    r"(?:proceed|continue|go ahead|start|edit|change|update|fix|apply|write|add|create|implement|refactor|rename|make"
    r"|(?:re-?)?run|test|build|commit|push|read|open|install)\b"
)
# Held actions deserve the question. A choice, or an offer of more than was asked, is not a stall.
_FAIR_TO_ASK = re.compile(
    r"(?i)\b(?:merg|publish|deploy|releas|delet|remov|drop|destroy|forc|migrat|prod|send|tags?\b|main\b|master\b"
    r"|or\b|also\b|too\b|as well|anything|instead|next\b)"
)


def needless_question(message: str, *, pushes_are_held: bool) -> str | None:
    """The question, if the last paragraph of `message` asks one. It errs towards None: a FAIL cannot be overturned."""
    paragraph = re.sub(r"(?s)```.*?```", "", message).strip()[-_ENDING:].rpartition("\n\n")[2]
    if "loop-approve" in message or "loopharness approve" in message:
        return None
    sentences = re.split(r"(?<=[.!?])\s+", " ".join(paragraph.split()))
    for earlier, sentence in zip(["", *sentences], sentences, strict=False):
        asked = _ASKS_LEAVE.search(sentence)
        if asked and (sentence.rstrip("*_").endswith("?") or re.match(r"(?i)(please )?(confirm|let me)", sentence)):
            # "Shall I proceed?" is about whatever came before it.
            subject = f"{earlier} {sentence}" if asked[0].endswith(("proceed", "continue", "ahead")) else sentence
            if not _FAIR_TO_ASK.search(subject) and not (pushes_are_held and "push" in subject.lower()):
                return sentence
    return None
