from loopharness.rules.reference import render_reference
from support.golden import assert_matches
from support.sandbox import REPOSITORY


def test_the_reference_page_is_current():
    assert_matches(REPOSITORY / "docs/rules.md", render_reference())
