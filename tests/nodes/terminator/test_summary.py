"""An answer gives the item, its price and the reasons, and only those that the checks support."""

from datetime import UTC, datetime

import pytest

from asusual import Action, Check, Constraint, Intent, Item, Page, Situation, Step, Verdict
from asusual.core.constraints import Request
from asusual.core.execution import Change, Job, Trail
from asusual.core.runs.result_builder import split_answer
from asusual.nodes.terminator.offline.terminator import RuleTerminator

KETTLE = Item(title="Aero Kettle", text="Aero Kettle was $31.00 now $26.49", price=26.49)
DEARER = Item(title="Grand Kettle", text="Grand Kettle $80.00", price=80)
SOLD_OUT = Item(title="Tin Kettle", text="Tin Kettle $9.00 Sold out", price=9)
CONSTRAINTS = [
    Constraint(id="keep", kind="terminal_action", key="action", value="Add to wish list"),
    Constraint(id="sort", kind="sort", key="sort", value="Price low to high", hard=False),
    Constraint(id="stars", kind="filter", key="rating", value="4 stars and up", hard=False),
]
OPENS, LOOKS_AT_ANOTHER = {"item": KETTLE}, {"item": DEARER}
PICKS_A_SIZE = {"action": Action(kind="select", value="2 litres")}
KEEPS = {"changes_state": True, "change": Change(text="click", item=KETTLE.title, certain=True)}


async def judged(steps=(OPENS, KEEPS), unmet=(), account=None, earlier=(), **intent):
    worked = {"action": Action(kind="click"), "verdict": Verdict(outcome="worked")}
    checks = [Check(constraint_id=c.id, status="unverified" if c.id in unmet else "met") for c in CONSTRAINTS]
    checks += [Check(constraint_id="task:request", status="met", seen=account, by="model")] if account else []
    request = Request(text="save a kettle", now=datetime.now(UTC))
    job = Job(request=request, intent=Intent(goal="act", **intent), constraints=CONSTRAINTS)
    trail = Trail(steps=[Step(number=n, **worked | step) for n, step in enumerate(steps, 1)], checks=checks)
    return await RuleTerminator().judge(
        Situation(job=job, trail=trail, page=Page(url="https://shop.example/lists"), earlier=earlier)
    )


@pytest.mark.parametrize(
    ("case", "price", "why"),
    [
        ({}, "$26.49", ": the cheapest one rated 4 stars and up"),
        ({"pick": 2}, "$26.49", ": the second cheapest one rated 4 stars and up"),
        ({"unmet": ["sort"]}, "$26.49", ": one rated 4 stars and up"),
        ({"unmet": ["sort", "stars"]}, "$26.49", ""),
        (
            {"earlier": [Page(url="", items=[SOLD_OUT, KETTLE]), Page(url="")]},
            "$26.49",
            ': number 2 of those rated 4 stars and up when sorted by "Price low to high"',
        ),
        ({"named": True}, "$26.49", ": one rated 4 stars and up"),
        ({"steps": [OPENS, PICKS_A_SIZE, KEEPS], "unmet": ["stars"]}, "listed at $26.49", ": the cheapest one"),
        ({"steps": [OPENS, KEEPS, LOOKS_AT_ANOTHER], "unmet": ["stars"]}, "$26.49", ": the cheapest one"),
    ],
)
async def test_the_answer_gives_only_reasons_that_were_confirmed(case, price, why):
    assert (await judged(**case)).answer == f"I saved Aero Kettle ({price}) to your wish list{why}."


async def test_a_models_account_is_followed_by_the_price_and_the_reasons_in_their_colours():
    judgement = await judged(account="I saved the kettle.")
    parts = split_answer(judgement.answer, CONSTRAINTS, judgement)
    assert "".join(part.text for part in parts).splitlines() == [
        "I saved the kettle.",
        "I chose Aero Kettle ($26.49): the cheapest one rated 4 stars and up.",
    ]
    coloured = {part.constraint_id: part.text for part in parts if part.constraint_id}
    assert coloured == {"sort": "the cheapest", "stars": "rated 4 stars and up"}
