"""How much the reader follows. Past a refusing limit the line is held; past a summarising one a value is unknown."""

MAX_TEXT = 4 * 1024 * 1024  # characters in the command line, one script or one value
MAX_TOTAL_TEXT = 8 * MAX_TEXT  # characters expanded in all
MAX_COMMANDS = 10_000
MAX_WORDS = 100_000  # in one text, and in one command after expansion
MAX_EXPORTS = 1_000
MAX_DEPTH = 48  # substitutions, groups, wrappers, functions and scripts inside each other

MAX_STATES = 16  # ways through the branches so far that are kept apart
MAX_ROUNDS = 200  # rounds of one loop that are followed one by one
MAX_MATCHES = 2_000  # paths that one glob or `find` lists
MAX_ENTRIES = 20_000  # directory entries that one glob or `find` looks at
MAX_WALKED = 5 * MAX_ENTRIES  # and that all the `find` commands of a line look at
MAX_DATA = 3 * 1024 * 1024  # bytes read from data files, as by `cat` or `<`, not counting small ones


class LimitError(Exception):
    """The message completes "It was not read, because ..."."""


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()


def too_deep() -> LimitError:
    return LimitError(f"it nests commands, functions or scripts more than {MAX_DEPTH} deep, or calls itself for ever")


def check_size(size: int) -> None:
    if size > MAX_TEXT:
        raise LimitError(f"it holds a text that is longer than the limit of {MAX_TEXT:,} characters")


def check_words(count: int) -> None:
    if count > MAX_WORDS:
        raise LimitError(f"it has more than the limit of {MAX_WORDS:,} words")


def check_exports(count: int) -> None:
    if count > MAX_EXPORTS:
        raise LimitError(f"it exports more than the limit of {MAX_EXPORTS:,} variables")


def check_commands(count: int) -> None:
    if count > MAX_COMMANDS:
        raise LimitError(f"it runs more than the limit of {MAX_COMMANDS:,} commands")
