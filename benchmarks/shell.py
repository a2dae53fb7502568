"""Reading shell text

The reader alone, in process. Ten times the input should take about ten times as long.
"""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import BARE_PYTHON, Row, bare_python, side_by_side
from support.shell_reading import Seen

PIPELINE = "cargo test --workspace 2>&1 | tail -n 20 && git status --short"
# Each makes a text of about `size` characters, and is measured at the size beside it and at a tenth of that.
GROWING: dict[str, tuple[Callable[[int], str], int]] = {
    "quoted heredoc": (lambda size: "cat > out <<'EOF'\n" + "say `x` $(y) and so\n" * (size // 20) + "EOF", 1_000_000),
    "heredoc with variables": (
        lambda size: "cat <<EOF\n" + f"{'word ' * 18}${{NAME}}..\n" * (size // 100) + "EOF",
        1_000_000,
    ),
    "Python heredoc": (
        lambda size: "python3 - <<'EOF'\n" + f"print({'text ' * 18!r})\n" * (size // 100) + "EOF",
        1_000_000,
    ),
    "list of commands": (lambda size: "tool -v && other $X\n" * (size // 20), 80_000),
}


def rows(base: Path) -> Iterator[Row]:
    times = side_by_side({"read": lambda: Seen(PIPELINE, base), BARE_PYTHON: bare_python})
    yield Row("a pipeline and a second command", times["read"], BARE_PYTHON, times[BARE_PYTHON])
    for name, (make, size) in GROWING.items():
        readers = {str(each): functools.partial(_read_in_full, make(each), base) for each in (size, size // 10)}
        large, small = side_by_side(readers, rounds=5).values()
        yield Row(f"{name}, {size // 1000:,} kB", large, "a tenth of it", small, at_most=15)


def _read_in_full(text: str, base: Path) -> None:
    if unreadable := Seen(text, base).reading.unreadable:
        raise RuntimeError(unreadable[0].reason)
