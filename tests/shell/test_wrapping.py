"""Through the whole gate: wrapping a held command keeps it held, and quoting it as data never holds it."""

import json
import random
import shlex

import pytest

from loopharness.gate.decision import decide, shell_call
from loopharness.rules.sample_project import build_sample_project

HELD = ["npm publish", "cargo publish", "terraform destroy -auto-approve", "git push --force origin main"]
# `@` is the text itself, `%` the text quoted as one word, `?` a word holding the program around it, `^` a number.
WRAPPERS = [
    *[
        "ls; @",
        "ls && {\n@\n}",
        "ls || (\n@\n)",
        "ls | {\n@\n} > /dev/null",
        "x=$(\n@\n)",
        'echo "$(\n@\n)"',
        "{\n@\n} &",
    ],
    *["if ls; then\n@\nfi", "for i in 1; do\n@\ndone", "while ls; do\n@\ndone", "case $X in a)\n@\n;; esac"],
    *["f^() {\n@\n}; f^", "cat <(\n@\n)", "bash <<'E^'\n@\nE^", "eval %", "sh -c %", 'c=%; eval "$c"', "trap % EXIT"],
    *["sudo -E env A=1 timeout 5 bash -c %", "echo % | sh", "ssh host %", "docker exec box sh -c %"],
    *["kubectl exec pod -- sh -c %", "ls | xargs -I+ sh -c %", "echo % > /tmp/s^.sh; sh /tmp/s^.sh", "npx -c %"],
    *["uv run sh -c %", "python3 -c ?import os; os.system(?)", "node -e ?require('child_process').execSync(?)"],
]
QUOTERS = [
    *["echo %", "git commit -m %", "grep -r % .", "x=%", "cat <<'E^'\n@\nE^", "wc <<< %", "echo % > /tmp/n^.txt"],
    *["echo % | tee /tmp/n^.sh", "python3 -c ?print(?)", "node -e ?console.log(?)", "f^() {\n@\n}"],
]


def put(form, text, number):
    if "?" in form:
        start, before, after = form.split("?")
        return start + shlex.quote(before + json.dumps(text) + after)
    return "".join({"@": text, "%": shlex.quote(text), "^": str(number)}.get(mark, mark) for mark in form)


@pytest.fixture(scope="module")
def is_held(tmp_path_factory):
    sample = build_sample_project(tmp_path_factory.mktemp("sample"))

    def judge(text):
        with sample.entered() as context:
            return bool(decide(shell_call(text, context.project.root), context).held)

    return judge


def wrapped(chance, text, first_number):
    for number in range(chance.randint(0, 4)):
        text = put(chance.choice(WRAPPERS), text, first_number + number)
    return text


@pytest.mark.parametrize("seed", range(3))
def test_wrapping_keeps_a_command_held(is_held, seed):
    chance = random.Random(seed)
    texts = [wrapped(chance, chance.choice(HELD), 0) for _ in range(120)]
    assert [text for text in texts if not is_held(text)] == []


@pytest.mark.parametrize("seed", range(3))
def test_quoting_as_data_never_holds(is_held, seed):
    chance = random.Random(seed)
    data = (put(chance.choice(QUOTERS), wrapped(chance, chance.choice(HELD), 0), 10) for _ in range(120))
    assert [text for text in (wrapped(chance, each, 20) for each in data) if is_held(text)] == []
