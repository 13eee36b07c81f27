"""Small inputs for the roles that use a model, and a stand-in for the role that each one wraps."""

from datetime import UTC, datetime, timedelta

from asusual.core.constraints import Intent, Request
from asusual.core.events import Event
from asusual.core.execution import Job, Plan, PlanStep, Situation, Trail
from asusual.core.page import Element, Page
from asusual.core.settings import load_settings
from asusual.tools.chat.role_models import RoleModels

NOW = datetime(2031, 3, 14, 10, tzinfo=UTC)
SITE = "potting-shed.example"


class FixedRole:
    """Gives one answer, whichever role it plays."""

    def __init__(self, answer):
        self.answer = answer

    async def _give(self, *_):
        return self.answer.model_copy(deep=True)

    retrieve = extract = plan = decide = check = judge = _give


def chat_for(role, server, **settings):
    return RoleModels(load_settings(**server.settings | settings)).for_role(role)


def event(days_ago, text, action="purchase", **fields):
    fields = {"site": SITE} | fields
    return Event(id=f"event-{days_ago}", time=NOW - timedelta(days=days_ago), action=action, text=text, **fields)


def job(text="Find out what a trowel weighs", constraints=(), kind="task", intent=None, **fields):
    step = PlanStep(id="only", kind=kind, text=text, constraint_ids=[each.id for each in constraints])
    intent = intent or Intent(goal="other")
    plan = Plan(steps=[step])
    return Job(request=Request(text=text, now=NOW), intent=intent, constraints=list(constraints), plan=plan, **fields)


def page(*names, **fields):
    elements = [Element(id=id, role="button", name=name) for id, name in enumerate(names, 1)]
    return Page(**{"url": f"https://{SITE}/trowel", "title": "Trowel", "elements": elements} | fields)


def situation(on=None, trail=None, **fields):
    return Situation(job=job(**fields), trail=trail or Trail(), page=on or page("Details"))
