"""JUnit XML, which CI systems show."""

import re
from xml.etree import ElementTree

from junitparser import Error, Failure, JUnitXml, TestCase, TestSuite

from loopharness.evals.regression.results import CaseResult, RunResults
from loopharness.evals.reporters.base import Reporter
from loopharness.evals.reporters.wording import case_facts
from loopharness.evals.trials.model import Outcome

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(results: RunResults) -> str:
    suite = TestSuite(results.skill)
    suite.add_testcases([_test_case(case, results.skill) for case in results.cases])
    document = JUnitXml()
    document.add_testsuite(suite)
    document.update_statistics()  # type: ignore[no-untyped-call]
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(document._elem, "unicode", xml_declaration=True)) + "\n"


def _test_case(case: CaseResult, skill: str) -> TestCase:
    test = TestCase(case.case_id, classname=skill, time=case.seconds)
    if not case.passed:
        problem = (Failure if case.status is Outcome.FAIL else Error)(case.unmet_checks[0].diff_hint, case.label)
        problem.text = "\n".join(f"{label}: {text}" for label, text in case_facts(case))
        test.result = [problem]
    return test


REPORTER = Reporter("junit.xml", render)
