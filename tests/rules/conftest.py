import functools

import pytest

from loopharness.gate.decision import decide, shell_call
from loopharness.rules.sample_project import WORK_BRANCH, build_sample_project


@pytest.fixture(scope="session")
def sample_on(tmp_path_factory):
    """The sample project on a branch. It is shared: never change it."""
    return functools.cache(lambda branch: build_sample_project(tmp_path_factory.mktemp("sample"), branch=branch))


@pytest.fixture(scope="session")
def sample(sample_on):
    return sample_on(WORK_BRANCH)


@pytest.fixture(scope="session")
def judge(sample_on):
    """The gate's decision on a command in the sample project. The command is not run."""

    def decision(command, *, branch=WORK_BRANCH, agent=""):
        with sample_on(branch).entered() as context:
            return decide(shell_call(command, context.project.root), context, agent=agent)

    return decision
