"""Every labelled command in tests/corpus gets its label. Pick a file or a family with `-k`."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from loopharness.rules.sample_project import WORK_BRANCH


def cases_by_file_and_family():
    groups = defaultdict(list)
    for path in sorted((Path(__file__).parents[1] / "corpus").glob("*.jsonl")):
        for case in map(json.loads, path.read_text().splitlines()):
            groups[f"{path.stem}-{case['family']}"].append(case)
    return [pytest.param(cases, id=name) for name, cases in sorted(groups.items())]


@pytest.mark.parametrize("cases", cases_by_file_and_family())
def test_commands_get_their_labels(cases, judge):
    wrong = []
    for case in cases:
        decision = judge(case["command"], branch=case.get("branch", WORK_BRANCH), agent=case.get("agent", ""))
        if bool(decision.held) != (case["expect"] == "gate"):
            wrong.append(f"expected {case['expect']}: {case['command']!r} {decision.reasons}")
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)
