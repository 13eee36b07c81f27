"""The policy with a scripted model, on pages given as data."""

import pytest

from asusual import Action, Check, Constraint, Decision, Element, Intent, Step, Target, Trail, Verdict
from asusual.core.execution import Note
from asusual.core.history import EpisodeTrail
from asusual.core.page import SelectOption
from asusual.core.runs.usage import metering
from asusual.nodes.policy.model.policy import ModelPolicy

from support.model_cases import SITE, FixedRole, chat_for, event, page, situation
from support.model_server import Failure, model_server

BY_RULES = Decision(kind="act", action=Action(kind="navigate", value="https://rules.example/"))
STEEL = Constraint(id="metal", kind="filter", key="metal", value="Steel", via={"role": "link", "name": "Steel"})


async def decide(reply, now, **options):
    with model_server(policy=reply) as server:
        policy = ModelPolicy(chat_for("policy", server), FixedRole(BY_RULES), **{"page_chars": 4000} | options)
        return await policy.decide(now), server.requests


def after(now, decision, outcome="worked", on=None):
    """The situation once the decision's action has been taken, and has led to the page `on`."""
    on, steps = on or now.page, now.trail.steps
    verdict = Verdict(outcome=outcome, seen="so it went")
    step = Step(
        number=len(steps) + 1,
        plan_step="only",
        action=decision.action,
        verdict=verdict,
        url_before=now.page.url,
        url=on.url,
    )
    trail = Trail(steps=[*steps, step], findings=decision.findings or now.trail.findings)
    return now.model_copy(update={"trail": trail, "page": on, "earlier": [*now.earlier, now.page]})


def click(*controls, **fields):
    return {"actions": [{"do": "click", "on": each} for each in controls]} | fields


def links(*names):
    return page(elements=[Element(id=id, role="link", name=name) for id, name in enumerate(names, 1)])


async def test_the_rules_do_not_go_first():
    decision, asked = await decide(click(1), situation(links("Steel-like"), kind="refine", constraints=[STEEL]))
    assert (decision.action.target.name, len(asked)) == ("Steel-like", 1)


async def test_a_remembered_control_is_replayed_without_a_call_and_the_model_takes_over_if_that_did_not_do():
    now = situation(links("Copper", "Steel"), kind="refine", constraints=[STEEL])
    replayed, asked = await decide({}, now)
    assert (replayed.action.element, replayed.action.serves, asked) == (2, "metal", [])
    later = after(now, replayed)
    assert (await decide(click(1), later))[0].action.element == 1
    later.trail.checks = [Check(constraint_id="metal", status="met")]
    assert await decide({}, later) == (Decision(kind="step_done"), [])


async def test_a_remembered_name_that_two_controls_bear_is_left_to_the_model():
    _, asked = await decide(click(2), situation(links("Steel", "Steel"), kind="refine", constraints=[STEEL]))
    assert len(asked) == 1


def inbox(first_id):
    rows = ("Seed order", "Frost warning")
    return page(elements=[Element(id=first_id + n, role="button", name="Star", row=row) for n, row in enumerate(rows)])


async def test_a_batch_goes_on_through_a_redrawn_page_and_ends_without_another_call():
    now = situation(inbox(1))
    first, _ = await decide(click(1, 2, then="finish", say="Both."), now)
    now = after(now, first, on=inbox(50))
    second, asked = await decide({}, now)
    assert (second.action.element, second.action.row, asked) == (51, "Frost warning", [])
    last, asked = await decide({}, after(now, second))
    assert (last.kind, last.answer, asked) == ("finish", "Both.", [])


@pytest.mark.parametrize(
    ("outcome", "on", "cause"),
    [
        ("no_effect", page("Unlock", "Send"), "step 1 did not work"),
        ("worked", page("Unlock"), "is gone"),
        ("worked", page("Unlock", "Send", url=f"https://{SITE}/other"), "another page opened"),
    ],
)
async def test_the_model_is_told_why_the_rest_of_its_batch_was_dropped(outcome, on, cause):
    now = situation(page("Unlock", "Send"))
    first, _ = await decide(click(1, 2, then="finish"), now)
    second, asked = await decide({"then": "fail", "say": "Locked."}, after(now, first, outcome, on))
    assert (second.kind, second.reason) == ("step_failed", "Locked.")
    assert "was dropped" in asked[0].user and cause in asked[0].user


@pytest.mark.parametrize(("revealed", "calls"), [(["Rename"], 0), (["Rename all"], 1), (["Rename", "Rename"], 1)])
async def test_a_control_that_is_named_in_advance_must_turn_out_to_be_the_only_one_of_that_name(revealed, calls):
    now = situation(page("More"))
    first, _ = await decide(click(1, "Rename"), now)
    second, asked = await decide({"then": "fail"}, after(now, first, on=page("More", *revealed)))
    assert (len(asked), second.kind) == (calls, "step_failed" if calls else "act")


@pytest.mark.parametrize(
    "order",
    [
        {"do": "click", "on": 99},
        {"do": "click"},
        {"do": "open", "value": "javascript:void(0)"},
        {"do": "upload", "on": 1, "value": "not-given.txt"},
        {"do": "tool", "value": "unknown {}"},
        {"do": "drag", "on": 1, "value": "99"},
        {"do": "type", "on": 1, "value": "too long to arrive whole " * 100},
    ],
)
async def test_an_order_that_cannot_be_carried_out_as_given_never_becomes_an_action(order):
    decision, asked = await decide({"actions": [order]}, situation())
    assert (decision.kind, len(asked)) == ("step_failed", 3)


async def test_a_need_carries_the_options_on_offer():
    lengths = [
        SelectOption(label="Choose"),
        SelectOption(label="Short", value="s"),
        SelectOption(label="Long", value="l"),
    ]
    form = page(elements=[Element(id=1, role="combobox", name="Handle length", options=lengths)])
    decision, _ = await decide({"then": "need", "say": "Handle length"}, situation(form))
    assert (decision.need.key, decision.need.options, decision.need.site) == ("Handle length", ["Short", "Long"], SITE)


async def test_the_rules_stand_in_for_a_model_that_never_answered_but_do_not_take_over_its_work():
    now = situation(kind="refine")
    with metering() as meter:
        assert (await decide(Failure(500), now))[0] == BY_RULES
    assert "choose the next step without the model" in meter.notices[0]
    first, _ = await decide(click(1), now)
    assert (await decide(Failure(500), after(now, first)))[0].kind == "step_failed"


async def test_the_model_can_search_a_long_page_without_an_action():
    prose = [f"Paragraph {n} " + "about sowing and watering " * 6 for n in range(200)]
    long = page(text="\n".join([*prose[:150], "Postage is 4 euros.", *prose[150:]]))
    replies = [{"actions": [{"do": "find", "value": "postage"}], "note": "No weight."}, {"then": "finish", "say": "4"}]
    decision, asked = await decide(replies, situation(long))
    assert ["Postage is 4 euros." in each.user for each in asked] == [False, True]
    assert (decision.kind, decision.answer, decision.note) == ("finish", "4", "No weight.")


async def test_notes_are_cut_only_between_sentences():
    sentence = "The steel trowel weighs 210 g and costs 12 euros."
    earlier = [Note(text=f"{sentence} " * 30, url="u", title=f"Page {n}") for n in range(20)]
    decision, asked = await decide(
        {"note": f"{sentence} " * 60, "then": "finish"}, situation(trail=Trail(notes=earlier))
    )
    shown = [line for line in asked[0].user.splitlines() if line.startswith("- Page ")]
    assert len(shown) == 20 and all(line.endswith(sentence) for line in (*shown, decision.note))


@pytest.mark.parametrize("sees_trails", [True, False])
async def test_the_model_is_shown_the_users_trails_unless_the_history_is_kept_from_it(sees_trails):
    typed = event(3, None, "type", url=f"https://{SITE}/log", target=Target(name="Remark"), value="Oiled and hung up")
    now = situation(trails=[EpisodeTrail(episode_id="e", events=[typed])], intent=Intent(condition="it is dry"))
    _, asked = await decide(click(1), now, sees_trails=sees_trails)
    assert ("Oiled and hung up" in asked[0].user) == sees_trails
    assert "Only if: it is dry" in asked[0].user


async def test_a_finish_is_held_back_when_its_last_action_opens_a_dialog():
    now = situation(page("Send"))
    first, _ = await decide(click(1, then="finish"), now)
    asking = page(elements=[Element(id=2, role="button", name="Send now", region="dialog")])
    second, _ = await decide(click(2), after(now, first, on=asking))
    assert second.action.target.name == "Send now"


async def test_a_batch_goes_on_in_a_toolbar_whose_counts_have_changed():
    def toolbar(count):
        sort = Element(id=2, role="menuitem", name="Oldest", row=f"{count} Open", hidden=True, opener=1)
        return page(elements=[Element(id=1, role="button", name="Pests", row=f"{count} Open"), sort])

    now = situation(toolbar(15))
    first, _ = await decide(click(1, 2), now)
    second, asked = await decide({}, after(now, first, on=toolbar(4)))
    assert (second.action.target.name, asked) == ("Oldest", [])


async def test_a_batch_goes_on_in_a_form_that_grows_as_it_is_filled():
    def form(*names):
        return page(elements=[Element(id=id, role="textbox", name=name) for id, name in enumerate(names, 1)])

    now = situation(form("Bed", "Seeds"))
    first, _ = await decide({"actions": [{"do": "type", "on": id, "value": "4"} for id in (1, 2)]}, now)
    second, asked = await decide({}, after(now, first, on=form("Bed", "Seeds", "Bed", "Seeds")))
    assert (second.action.element, asked) == (2, [])
