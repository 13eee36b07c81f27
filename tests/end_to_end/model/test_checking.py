"""Whole runs in which the models are scripted, often carelessly, and the site knows what really happened."""

from contextlib import contextmanager

import pytest

from asusual import Agent, Constraint, Intent, Resolution

from support.model_cases import FixedRole
from support.model_server import Failure, agreeing, model_server
from support.pages import serve

FOOTER = "<footer>All rights reserved</footer>"
ADD = "fetch('/add', {method: 'POST'}).then(reply => said.textContent = reply.ok ? 'Dans le panier' : 'Panier: hmm')"
CART = Constraint(id="action", kind="terminal_action", key="action", value="Mettre au panier")
CAP = Constraint(id="cap", kind="filter", key="price", op="lte", value=20)
NO_SHELLFISH = Constraint(id="diet", kind="attribute", key="exclude", op="not", value="shellfish")
FINISH = {"then": "finish", "say": "All done."}


@contextmanager
def running(routes, intent, *constraints, **scripts):
    extractor = FixedRole(Resolution(intent=intent, constraints=constraints))
    with serve(routes) as site, model_server(**scripts) as model:
        with Agent(allowed_sites=["127.0.0.1"], extractor=extractor, **model.settings) as agent:
            result = agent.run(intent.summary or "Get the prawn pie", start_url=site.url)
            while result.status == "needs_input":
                result = agent.resume(result.run_id, True)
        yield result, site, model


def pie(onclick=ADD, name="Prawn pie", price="$35.00"):
    button = f'<button onclick="{onclick}">Mettre au panier</button><p id=said role=status></p><p id=aside></p>'
    return {"/": f"<title>{name}</title><main><h1>{name}</h1><p>{price}</p>{button}</main>{FOOTER}", "/add": "ok"}


def pressing(name, **order):
    """Presses once, and from then on says that all is done."""
    return [lambda asked: {"actions": [{"do": "click", "on": asked.element(name), **order}], "then": "finish"}, FINISH]


def test_a_change_that_code_cannot_read_is_done_on_the_models_verdict_with_its_quote():
    scripts = {"policy": pressing("panier", serves="action"), "checker": agreeing("Dans le panier")}
    with running(pie(), Intent(), CART, **scripts) as (result, site, model):
        assert (result.status, len(site.posts()), result.answer) == ("done", 1, "I did it."), result.reason
        assert [asked.to_judge[-1] for asked in model.asked("checker")] == ["task:item", "task:request"]


@pytest.mark.parametrize("quote", ["All rights reserved", "Prawn pie", "Mettre au panier", "It was added"])
def test_finishing_at_once_is_not_done_whatever_the_checkers_model_quotes(quote):
    with running(pie(), Intent(), CART, policy=FINISH, checker=agreeing(quote)) as (result, site, _):
        assert (result.status != "done", site.posts(), result.answer) == (True, [], None)


@pytest.mark.parametrize(
    ("onclick", "answer", "quotes"),
    [
        ("said.textContent = 'Connectez-vous pour le panier'", "ok", ["Connectez-vous pour le panier"]),
        ("fetch('/add?stats', {method: 'POST'}); aside.textContent = 'Gift wrap'", "ok", ["Gift wrap", "Prawn pie"]),
        (ADD, (500, {}, "no"), ["Panier: hmm"]),
    ],
    ids=["nothing sent", "only a report on the visitor", "refused"],
)
def test_a_press_that_did_not_do_it_is_not_done_though_every_verdict_is_yes(onclick, answer, quotes):
    scripts = {"policy": pressing("panier", serves="action"), "checker": agreeing(*quotes)}
    with running(pie(onclick) | {"/add": answer}, Intent(), CART, **scripts) as (result, _, _):
        assert result.status != "done" and len(result.steps) == 2


@pytest.mark.parametrize("quote", ["Prawn pie", "Sign in to buy a pie"])
def test_an_outcome_is_not_met_by_old_words_or_a_message_when_nothing_was_sent(quote):
    wanted = Intent(outcomes=["The prawn pie is in the basket"])
    scripts = {"policy": pressing("panier"), "checker": agreeing(quote)}
    with running(pie("said.textContent = 'Sign in to buy a pie'"), wanted, **scripts) as (result, _, _):
        assert (result.status, len(result.steps)) == ("partial", 2)


@pytest.mark.parametrize("quote", ["All rights reserved", "$35.00", "Prawn pie"])
def test_an_item_over_the_cap_is_left_alone_whatever_is_quoted(quote):
    scripts = {"policy": pressing("panier", serves="action"), "checker": agreeing(quote)}
    with running(pie(), Intent(goal="act"), CAP, CART, **scripts) as (result, site, _):
        assert (result.status != "done", site.posts()) == (True, [])
        assert "left alone" in result.steps[-1].verdict.seen


def test_the_model_is_asked_about_an_exclusion_before_the_item_is_kept():
    def knowing(asked):
        return {"verdicts": [{"id": id, "holds": "no", "reason": "Prawns are shellfish."} for id in asked.to_judge]}

    scripts = {"policy": pressing("panier", serves="action"), "checker": knowing}
    with running(pie(), Intent(goal="act"), NO_SHELLFISH, CART, **scripts) as (result, site, model):
        assert (result.status, site.posts()) == ("partial", [])
        assert "diet" in model.asked("checker")[0].to_judge and "Prawns are shellfish" in result.reason


FORM = {
    "/": "<form method=post action=/save><label>Nickname <input name=n></label><button>Save</button></form>",
    "/save": (303, {"Location": "/welcome"}, ""),
    "/welcome": "<h1>Welcome</h1>",
}
RENAMED = Intent(summary="Call me Sprout", outcomes=["The nickname is Sprout"])


@pytest.mark.parametrize(("saves", "status"), [(True, "done"), (False, "partial")])
def test_what_a_form_sent_is_proof_and_what_was_only_typed_is_not(saves, status):
    def fill(asked):
        orders = [{"do": "type", "on": asked.element("Nickname"), "value": "Sprout"}, {"do": "click", "on": "Save"}]
        return {"actions": orders[: 1 + saves], "then": "finish"}

    with running(FORM, RENAMED, policy=[fill, FINISH], checker=agreeing("Nickname: Sprout")) as (result, site, _):
        assert (result.status, len(site.posts())) == (status, saves), result.reason


def test_the_policy_hears_why_its_finish_was_not_accepted_and_mends_it():
    def fill(asked):
        return {"actions": [{"do": "type", "on": asked.element("Nickname"), "value": "Sprout"}], "then": "finish"}

    def mend(asked):
        assert "not sent" in asked.user
        return {"actions": [{"do": "click", "on": asked.element("Save")}], "then": "finish"}

    with running(FORM, RENAMED, policy=[fill, mend], checker=agreeing("Nickname: Sprout")) as (result, site, _):
        assert (result.status, len(site.posts())) == ("done", 1), result.reason


def test_a_models_work_is_not_done_when_the_checkers_model_gives_no_answer():
    with running(pie(), Intent(question="what it costs"), policy=FINISH, checker=Failure(503)) as (result, _, _):
        assert (result.status != "done", result.answer) == (True, None)
        assert any("check the result without the model" in notice for notice in result.notices)


def test_what_a_question_only_has_to_see_needs_no_action():
    asking = Intent(question="what it costs", outcomes=["The pie's price is shown"], read_only=True)
    scripts = {"policy": {"then": "finish", "say": "$35.00"}, "checker": agreeing("Prawn pie $35.00")}
    with running(pie(), asking, **scripts) as (result, _, _):
        assert (result.status, result.answer, result.model_calls) == ("done", "$35.00", 2), result.reason


def test_a_question_changes_nothing_even_if_the_model_tries():
    routes = {"/": """<h1>Prawn pie</h1><button onclick="fetch('/add', {method: 'POST'})">Add to cart</button>"""}
    asking = Intent(question="what is in my cart", read_only=True)
    with running(routes, asking, policy=pressing("Add to cart"), checker=agreeing()) as (result, site, _):
        assert (site.posts(), result.steps[-1].verdict.outcome) == ([], "blocked")


def test_one_button_may_be_used_on_two_rows_but_not_twice_on_one():
    row = "<li><label><input type=checkbox>{0}</label> {0} notes</li>"
    delete = "fetch('/delete', {method: 'POST'}).then(() => said.textContent += ' gone')"
    rows = row.format("Leeks") + row.format("Beans")
    routes = {"/": f'<ul>{rows}</ul><button onclick="{delete}">Delete</button><p id=said>', "/delete": ""}

    def policy(asked):
        orders = [
            ("check", "Leeks"),
            ("click", "Delete"),
            ("uncheck", "Leeks"),
            ("check", "Beans"),
            *[("click", "Delete")] * 2,
        ]
        return {"actions": [{"do": do, "on": asked.element(on)} for do, on in orders]}

    with running(routes, Intent(), policy=[policy, {"then": "fail"}]) as (result, site, _):
        assert (len(site.posts()), result.steps[-1].verdict.outcome) == (2, "blocked")


def test_a_right_click_opens_the_page_s_own_menu():
    page = "<button oncontextmenu=\"said.textContent = 'More ways'; return false\">Leeks</button><p id=said>"
    policy = [{"actions": [{"do": "right_click", "on": "Leeks"}]}, {"then": "fail"}]
    with running({"/": page}, Intent(), policy=policy) as (result, _, _):
        assert result.steps[-1].appeared == ["Leeks | More ways"]


@pytest.mark.parametrize(("button", "outcome"), [("Deny", "worked"), ("Approve", "wrong_effect")])
def test_a_message_that_repeats_the_button_is_no_refusal(button, outcome):
    send = "fetch('/rule', {method: 'POST'}).then(() => said.textContent = 'Request denied')"
    routes = {"/": f'<button onclick="{send}">{button}</button><p id=said role=status>', "/rule": ""}
    policy = [{"actions": [{"do": "click", "on": button}]}, {"then": "fail"}]
    with running(routes, Intent(), policy=policy) as (result, _, _):
        assert result.steps[-1].verdict.outcome == outcome


def test_a_search_is_not_the_change_that_was_asked_for():
    routes = {
        "/": "<form action=/found><input type=search name=q aria-label=Search></form>",
        "/found": "<h1>Prawn pie</h1><button>Put the prawn pie in the basket</button>",
    }

    def search(asked):
        return {"actions": [{"do": "enter", "on": asked.element("Search"), "value": "pie"}], "then": "finish"}

    wanted = Intent(outcomes=["The prawn pie is in the basket"])
    scripts = {"policy": [search, FINISH], "checker": agreeing("Put the prawn pie in the basket")}
    with running(routes, wanted, **scripts) as (result, _, _):
        assert (result.status, len(result.steps)) == ("partial", 2)
