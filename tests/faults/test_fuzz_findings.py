"""What the fuzzers in fuzz/ have found."""

import pytest


@pytest.mark.parametrize("pattern", ["[[:alpha:]", "a[b--c", "(?a)(?u)x"])
def test_a_regex_that_python_would_misread_or_choke_on_is_reported(project, pattern):
    project.configure(f"extra_gates: {pattern}")
    (problem,) = project.context.config.problems
    assert "not a valid regex" in problem.message
