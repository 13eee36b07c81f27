from datetime import UTC, datetime

from asusual.core.constraints import Intent, Request
from asusual.core.execution import Job, Situation, Step, Trail, Verdict
from asusual.core.page import Element, Page
from asusual.nodes.policy.actions import click_action
from asusual.nodes.policy.offline.turn import OfflineTurn

INVOICE = Element(id=1, role="button", name="Archive", row="Invoice")
NEWSLETTER = Element(id=2, role="button", name="Archive", row="Newsletter")


def next_attempt(*, tried, on_page):
    step = Step(number=1, action=click_action(tried), verdict=Verdict(outcome="worked"), changes_state=True)
    trail = Trail.model_validate({"steps": [step], "findings": {"purposes": {"1": "archive"}}})
    job = Job(request=Request(text="archive", now=datetime(2030, 1, 1, tzinfo=UTC)), intent=Intent(), constraints=[])
    turn = OfflineTurn(Situation(job=job, trail=trail, page=Page(url="https://mail.example/", elements=on_page)))
    return turn.attempts_for("archive").try_next(map(click_action, on_page))


def test_button_of_the_same_name_in_another_row_is_untried():
    assert next_attempt(tried=INVOICE, on_page=[INVOICE, NEWSLETTER]).action.row == "Newsletter"


def test_only_button_of_its_name_stays_tried_when_its_row_is_reworded():
    assert next_attempt(tried=INVOICE, on_page=[INVOICE.model_copy(update={"row": "Invoice (archived)"})]) is None
