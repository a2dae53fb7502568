"""What the fuzzers share: coverage-guided input, a scratch folder, and a budget of CPU time for each input."""

import os
import signal
import sys
import tempfile
from pathlib import Path

import atheris

REPOSITORY = Path(__file__).resolve().parents[1]
_BULK_BYTES = 50_000

sys.path.insert(0, str(REPOSITORY / "src"))
_scratch = tempfile.TemporaryDirectory(prefix="fuzz-")
SCRATCH = Path(_scratch.name).resolve()
os.environ.clear()
os.environ.update(HOME=str(SCRATCH), PATH=os.defpath, GIT_CONFIG_NOSYSTEM="1")


class TooSlow(BaseException):
    """Not an Exception, so that no handler in the product can take it for its own."""


def fuzz(read, seeds, *, cpu_seconds=2):
    """Call `read(text)` until libFuzzer's flags say stop. Any exception is a finding.

    A part between two `\\x01` bytes is repeated many times over, which shows up whatever is worse than linear.
    """

    def too_slow(*_):
        raise TooSlow

    def one_input(data):
        parts = data.split(b"\1", 2)
        if len(parts) == 3 and parts[1]:
            data = parts[0] + parts[1] * (_BULK_BYTES // len(parts[1])) + parts[2]
        signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
        read(data.decode(errors="surrogateescape"))

    corpus = SCRATCH / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_text(seed)
    signal.signal(signal.SIGVTALRM, too_slow)
    atheris.Setup([sys.argv[0], "-max_len=600", "-print_final_stats=1", *sys.argv[1:], str(corpus)], one_input)
    atheris.Fuzz()
