"""The module paths and class names that the docs have promised stay importable."""

from datetime import UTC, datetime
from importlib import import_module

import pytest

from asusual.core.constraints import Constraint, Intent, Request
from asusual.core.execution import Job, Situation, Trail
from asusual.core.page import Page
from asusual.nodes.checks.witness import witness

MODULES = [
    "asusual.middleware",
    "asusual.graphs.studio",
    "asusual.evals.graph",
    "asusual.evals.baselines",
    "asusual.nodes.guard",
    "asusual.nodes.checks.witness",
    "asusual.nodes.checker.rules",
    "asusual.core.constraints",
    "asusual.core.execution",
    "asusual.core.habits",
    "asusual.core.history",
    "asusual.core.page",
    "asusual.core.report",
    "asusual.core.skills",
]
CLASSES = {
    "asusual.core.constraints": ["Lead", "Reference", "Turn"],
    "asusual.core.habits": ["Choice", "Rival", "Spelling"],
    "asusual.core.history": ["Entries", "Recalled"],
    "asusual.core.page": ["Effect", "Exchange", "Line", "Option"],
    "asusual.core.report": ["ActionOutcome", "Paragraph", "Search", "Section", "Sentence", "Source"],
    "asusual.core.skills": ["Origin", "Outcome"],
}


@pytest.mark.parametrize("module", MODULES)
def test_documented_module_and_its_classes_can_be_imported(module):
    imported = import_module(module)
    for name in CLASSES.get(module, []):
        assert isinstance(getattr(imported, name), type)


def test_witness_gives_one_check_for_each_constraint():
    site = Constraint(id="site", kind="site", key="site", value="shop.example")
    request = Request(text="open the shop", now=datetime(2030, 1, 1, tzinfo=UTC))
    job = Job(request=request, intent=Intent(), constraints=[site])
    checks = witness(Situation(job=job, trail=Trail(), page=Page(url="https://shop.example/")))
    assert [(check.constraint_id, check.status) for check in checks] == [("site", "met")]
