import pytest

from asusual.evals.cases.checker import checker_cases
from asusual.nodes.checker.rules import RuleChecker


@pytest.mark.parametrize("case", checker_cases(), ids=lambda case: case.name)
async def test_labelled_case_gets_its_check(case):
    checks = {check.constraint_id: check for check in await RuleChecker().check(case.situation)}
    assert checks[case.constraint_id].status == case.label, checks[case.constraint_id].seen


def test_no_label_contradicts_the_truth():
    assert [case.name for case in checker_cases() if case.label == ("unmet" if case.truth else "met")] == []
