from collections import Counter

import pytest

from loopharness.rules.examples import wrong_examples
from loopharness.rules.registry import built_in

RULES = built_in().rules


def test_ids_are_unique():
    assert [name for name, count in Counter(rule.id for rule in RULES).items() if count > 1] == []


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_rule_catches_its_hits_and_spares_its_misses(rule, sample):
    assert rule.hits
    assert rule.misses
    wrong = wrong_examples([rule], sample)
    assert not wrong, "\n".join(map(str, wrong))
