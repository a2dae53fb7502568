"""How an eval run ends when it does not end well."""

from loopharness.support.errors import HarnessError

EXIT_NOT_PASSED = 1
EXIT_REGRESSION = 12
EXIT_HARNESS_ERROR = 13
EXIT_INTERRUPTED = 130


class EvalError(HarnessError):
    """The harness could not do its work, so nothing was learnt about the skill."""

    exit_code = EXIT_HARNESS_ERROR


class InterruptedTrialError(Exception):
    """The run was stopped before this trial finished."""
