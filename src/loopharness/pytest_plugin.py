"""The pytest plug-in. pytest imports it for everyone, so the rest of loopharness waits until a test asks for it."""

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from loopharness.evals.api import Evals

_SELECTORS = ("plan", "files", "tags")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "evals(*names, skill, plan, files, tags, **settings): the cases for `eval_case`, and the settings for `evals`",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test that takes `eval_case` runs once for each repetition of each case that its mark chooses."""
    if "eval_case" not in metafunc.fixturenames or not (mark := metafunc.definition.get_closest_marker("evals")):
        return
    from loopharness.support.errors import HarnessError

    options = _options(metafunc.definition)
    selectors = {name: options.pop(name) for name in _SELECTORS if name in options}
    try:
        chosen = _open(metafunc.config, options).cases(*mark.args, **selectors)
    except HarnessError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    trials = [
        pytest.param(each, id=f"{each.id}-{number}" if each.case.repetitions > 1 else each.id)
        for each in chosen
        for number in range(1, each.case.repetitions + 1)
    ]
    metafunc.parametrize("eval_case", trials)


@pytest.fixture
def evals(request: pytest.FixtureRequest) -> "Evals":
    """loopharness's Python API, with the skill and settings of the test's `evals` marks."""
    return _open(
        request.config, {name: value for name, value in _options(request.node).items() if name not in _SELECTORS}
    )


def _options(node: pytest.Item) -> dict[str, Any]:
    """A test's own mark outranks its class's, and that its module's."""
    return {name: value for mark in reversed(list(node.iter_markers("evals"))) for name, value in mark.kwargs.items()}


def _open(config: pytest.Config, options: dict[str, Any]) -> "Evals":
    from loopharness.evals.api import Evals

    return Evals(**{"cwd": config.rootpath, **options})
