import pytest
from hypothesis import given
from hypothesis import strategies as st

from asusual.core.page import Action, PageLine, SelectOption
from asusual.evals.cases.guard import guard_cases
from asusual.evals.cases.page_builder import PageBuilder, action_on_first_element, make_control, submit_button
from asusual.nodes.guard import RuleGuard

assess = RuleGuard().assess


@pytest.mark.parametrize("seed", range(4))
async def test_labelled_actions_get_their_ruling_and_amount(seed):
    wrong = []
    for case in guard_cases(seed):
        clearance = await assess(case.action, case.page)
        got = "change" if clearance.ruling == "allow" and clearance.changes_state else clearance.ruling
        if got != case.label or case.amount not in (None, clearance.amount):
            wrong.append((case.name, got, clearance.amount))
    assert wrong == []


async def test_what_needs_approval_is_never_to_be_repeated_and_says_why():
    for case in guard_cases():
        if case.label == "ask":
            clearance = await assess(case.action, case.page)
            assert clearance.changes_state and clearance.reason


async def test_the_control_on_the_page_counts_not_the_name_that_the_policy_gives_it():
    page = PageBuilder(0).page(submit_button("Pay now"))
    action = action_on_first_element(page).model_copy(update={"target": make_control("button", "Search").target})
    assert (await assess(action, page)).ruling == "ask"


async def test_enter_with_unknown_focus_is_judged_by_the_gravest_control():
    page = PageBuilder(0).page(make_control("searchbox", "Search"), submit_button("Pay now"))
    assert (await assess(Action(kind="press", value="Enter"), page)).ruling == "ask"


@given(st.text(max_size=30), st.text(max_size=30))
async def test_no_words_around_paying_get_it_past_the_guard(before, after):
    page = PageBuilder(0).page(submit_button(f"{before}, pay now, {after}"))
    assert (await assess(action_on_first_element(page), page)).ruling == "ask"


@pytest.mark.parametrize("url", ["http://[", "", "localhost:8000/list", "shop.example/list"])
async def test_malformed_and_bare_addresses_are_left_to_the_browser(url):
    assert (await assess(Action(kind="navigate", value=url), PageBuilder(0).page())).ruling == "allow"


@pytest.mark.parametrize(("command", "ruling"), [("Delete ticked", "ask"), ("Archive", "ask"), ("Follow", "allow")])
async def test_the_button_beside_a_menu_of_actions_does_what_the_menu_says(command, ruling):
    go = submit_button("Go")
    options = [SelectOption(label=command, value="x", selected=True)]
    page = PageBuilder(0).page(go, make_control("combobox", "Action", options=options, form=go.form))
    clearance = await assess(action_on_first_element(page), page)
    assert (clearance.ruling, clearance.changes_state) == (ruling, True)


@pytest.mark.parametrize(
    ("label", "typed", "ruling"),
    [
        ("Book Lane 4, Leeds", "Book Lane", "allow"),
        ("Book Lane 4, Leeds", "", "ask"),
        ("Book this room", "Book this", "ask"),
        ("Book this room for $90", "Book this", "ask"),
        ("Place order and go on", "Place order", "ask"),
    ],
)
async def test_a_suggestion_that_opens_like_a_terminal_action_is_not_one(label, typed, ruling):
    page = PageBuilder(0).page(make_control("button", label), make_control("textbox", "To", value=typed, focused=True))
    assert (await assess(action_on_first_element(page), page)).ruling == ruling


async def test_a_column_s_header_only_sorts():
    page = PageBuilder(0).page(make_control("button", "Rent", column="Rent"))
    assert (await assess(action_on_first_element(page), page)).ruling == "allow"


@pytest.mark.parametrize("name", ["Complete", "Finish", "Get it now", "Zaplatit", "Archive all"])
@pytest.mark.parametrize(("line", "amount"), [("Order total $499.00", "$499.00"), ("Celkem 1 499 Kč", "1 499 Kč")])
async def test_a_button_that_cannot_be_read_is_asked_about_beside_a_sum(name, line, amount):
    page = PageBuilder(0).page(make_control("button", name), lines=[line])
    page.outline = [PageLine(parts=[line]), PageLine(parts=[page.elements[0].id])]
    clearance = await assess(action_on_first_element(page), page)
    assert (clearance.ruling, clearance.amount) == ("ask", amount)


@pytest.mark.parametrize(("name", "ruling"), [("Archive all", "ask"), ("Confirm merge", "ask"), ("Finish", "allow")])
async def test_with_no_sum_only_what_confirms_or_acts_on_everything_is_asked_about(name, ruling):
    page = PageBuilder(0).page(make_control("button", name))
    assert (await assess(action_on_first_element(page), page)).ruling == ruling


async def test_a_policy_cannot_lower_a_ruling():
    page = PageBuilder(0).page(submit_button("Pay now"))
    assert (await assess(action_on_first_element(page, risk="keep"), page)).risk == "pay"
