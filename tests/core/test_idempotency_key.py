from asusual.core.execution import Step, Verdict
from asusual.core.page import Action, Element, Page
from asusual.core.web.idempotency import idempotency_key


def test_a_dialog_s_button_belongs_to_the_row_that_opened_it_and_not_to_a_click_that_was_blocked():
    page = Page(url="https://plots.example/", elements=[Element(id=1, role="button", name="Yes", region="dialog")])

    def key(*clicks):
        steps = [
            Step(number=number, action=Action(kind="click", row=row), verdict=Verdict(outcome=outcome))
            for number, (row, outcome) in enumerate(clicks, 1)
        ]
        return idempotency_key(Action(kind="click", element=1, row="Sure?"), page, steps)

    astray = [("Leeks", "worked"), ("Beans", "blocked")]
    assert key(*astray) == key(("Leeks", "worked"))
    assert key(*astray) != key(*astray, ("Beans", "worked"))
