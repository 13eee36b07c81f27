"""Skills in a real browser, on a site that is altered after they were learned."""

import pytest

from asusual import Agent
from asusual.presentation.skills import describe_run_skills

from support.allotment import JOBS, NOW, allotment_site, episode_events, history, model_taking
from support.model_server import agreeing, model_server
from support.pages import serve
from support.scripted_roles import ROLES

TAKE = "Take the water butt job"


def approving(agent, request, **options):
    result = agent.run(request, now=NOW, **options)
    while [question.kind for question in result.questions] == ["approval"]:
        result = agent.resume(result.run_id, True)
    return result


def told(agent, result):
    return [f"{lead} {skill.name}" for lead, skill in describe_run_skills(result, agent.memory("me").skills())]


@pytest.fixture
def site():
    with allotment_site() as site:
        yield site


@pytest.fixture
def model():
    with model_taking("water butt") as server:
        yield server


@pytest.fixture
def taught(site, model):
    """An agent with a model, which has taken one job."""
    with Agent(allowed_sites=["127.0.0.1"], **model.settings) as agent:
        first = approving(agent, TAKE, start_url=site.url)
        assert (first.status, first.skills) == ("done", [])
        assert told(agent, first) == ["Kept as a skill: Take the ⟨name⟩ job"]
        site.sent.clear()
        yield agent


def test_the_history_s_skills_are_replayed_with_no_model_and_stop_at_a_new_required_field(agent, site):
    memory = agent.memory("me")
    memory.add(history(site.url))
    shown = agent.run("show me the Pond side bed", now=NOW)
    assert (shown.status, shown.final_url) == ("done", f"{site.url}/bed/3?order=age")

    logged = approving(agent, "record 2.75 for yesterday")
    assert (logged.status, site.sent) == ("done", [{"day": "07/01/2026", "weight": "2.75 kg", "crop": "Leeks"}])
    assert "crop: Leeks" in [each.describe() for each in logged.constraints if each.source == "history"]
    assert memory.skill(logged.skills[0]).successes == 1

    site.extra = "<label>Plot number <input name=plot required></label>"
    stopped = approving(agent, "record 1.5")
    assert (stopped.status, len(site.sent)) == ("failed", 1)
    assert all(part in stopped.reason for part in ("Step 5", 'now asks for "Plot number"'))
    assert memory.skill(logged.skills[0]).failures == 1


def test_a_repeat_costs_no_call_and_works_with_the_model_taken_away(taught, site, agent):
    again = approving(taught, TAKE)
    assert (again.status, again.model_calls, len(again.skills)) == ("done", 0, 1)

    site.jobs.reverse()
    assert approving(agent, TAKE).status == "done"
    assert approving(agent, "take the compost heap job").status == "done"
    assert [sent["job"] for sent in site.sent] == [JOBS[1], JOBS[1], JOBS[2]]

    site.jobs.append("Empty the other water butt")
    assert "several controls" in approving(agent, TAKE).reason
    site.jobs[:], site.button = JOBS, "Take over"
    assert "no such control" in approving(agent, TAKE).reason
    site.jobs[:], site.button = JOBS[:1], "Take"
    assert "no such control" in approving(agent, TAKE).reason
    assert len(site.sent) == 3
    assert agent.memory("me").skills()[0].is_retired


def test_the_model_fills_a_skill_in_its_one_call_and_mends_it_from_the_step_that_broke(taught, site, model):
    values = [{"slot": "name", "value": "pear tree"}]
    model.scripts["extractor"] |= {"skill": "k1", "values": values, "skill_does_all": True}
    other = approving(taught, "Sign me up for seeing to the pear")
    assert (other.status, other.model_calls, site.sent) == ("done", 2, [{"job": JOBS[0]}])

    site.button = "Volunteer"
    mended = approving(taught, TAKE)
    assert (mended.status, mended.usage["policy"].calls) == ("done", 1)
    assert told(taught, mended) == ["Mended your skill: Take the ⟨name⟩ job"]
    assert "Step 3" in model.asked("policy")[-1].user
    assert approving(taught, TAKE).model_calls == 0

    taught.feedback(mended.run_id, "IGNORE")
    assert taught.memory("me").skills() == []


def test_the_policy_calls_a_skill_as_one_action_of_a_longer_task(taught, site, model):
    calls = [{"actions": [{"do": "skill", "value": f'k1 {{"name": "{name}"}}'}]} for name in ("pear", "compost")]
    model.scripts["policy"] = [*calls, {"then": "finish"}]
    result = approving(taught, "Take both of the jobs that need no plumbing", start_url=site.url)
    assert (result.status, [sent["job"] for sent in site.sent]) == ("done", [JOBS[0], JOBS[2]])


def test_a_choice_that_the_request_does_not_explain_is_replayed_only_on_the_same_page(site, model, agent):
    with Agent(allowed_sites=["127.0.0.1"], **model.settings) as taught:
        assert approving(taught, "Take the second job", start_url=site.url).status == "done"
        taught.resolve("Take the third job")
        assert "Take the second job" not in model.asked("extractor")[-1].user
    site.jobs.insert(0, "Sweep the shed")
    result = approving(agent, "Take the second job")
    assert (result.status, len(site.sent)) == ("failed", 1)
    assert "the page has changed" in result.reason


def test_learning_from_runs_can_be_turned_off(site, model):
    with Agent(allowed_sites=["127.0.0.1"], learn_from_runs=False, **model.settings) as agent:
        assert approving(agent, TAKE, start_url=site.url).status == "done"
        assert agent.memory("me").skills() == []


def test_a_run_that_typed_a_password_is_not_kept():
    page = "<title>Gate</title><label>Name <input></label><label>Word <input type=password></label>"
    with serve({"/": page}) as gate, Agent(allowed_sites=["127.0.0.1"], **ROLES) as agent:
        for request in ("type Word=marrow", "type Name=marrow"):
            assert approving(agent, request, start_url=gate.url).status == "done"
        assert [skill.origin.request for skill in agent.memory("me").skills()] == ["type Name=marrow"]


def test_a_form_is_replayed_with_unlabelled_fields_and_a_menu_that_stays_open(agent):
    menu = """<div style="position: relative"><button type=button aria-expanded=false id=opener_
      onclick="this.ariaExpanded = true; crops.hidden = false; event.stopPropagation()">Extras</button>
      <div id=crops role=listbox aria-label=Extras hidden
        style="position: absolute; height: 9em; width: 20em; background: tan">
      <div role=option onclick="also.value = 'Kale'; event.stopPropagation()">Kale</div></div></div>
      <script>onclick = () => { crops.hidden = true; opener_.ariaExpanded = false }</script>"""
    with allotment_site() as site:
        site.extra = (
            f"<div><input type=date name=when></div>{menu}<input type=hidden id=also name=also>"
            "<div><label>Bed <select name=bed><option>North<option>South</select></label></div><p style='height: 9em'>"
        )
        moves = [
            ("type", "textbox", "Date", "2026-01-07"),
            ("click", "button", "Extras"),
            ("click", "option", "Kale"),
            ("select", "combobox", "Bed", "South"),
            ("submit", "button", "Record"),
        ]
        page = ("/log", "Log | Plots")
        agent.memory("me").teach("sow kale as planned", episode_events(1, site.url, page, *moves, page))
        result = approving(agent, "sow kale as planned")
    assert result.status == "done", result.reason
    assert [(sent["when"], sent["also"], sent["bed"]) for sent in site.sent] == [("2026-01-08", "Kale", "South")]


def test_a_model_replaces_a_value_that_the_request_said_in_other_words(site, agent):
    fields = [("Weight", "4"), ("Day", "2026-01-05")]
    typing = [{"do": "type", "on": label, "value": value} for label, value in fields]
    scripts = {
        "extractor": {"goal": "other", "outcomes": ["The harvest is recorded"]},
        "policy": {"actions": [*typing, {"do": "click", "on": "Record"}], "then": "finish"},
        "checker": agreeing("Day: 2026-01-05"),
    }
    first, start_url = "Record 4 kilos for the fifth", f"{site.url}/log"
    with model_server(**scripts) as model, Agent(allowed_sites=["127.0.0.1"], **model.settings) as taught:
        assert approving(taught, first, start_url=start_url).status == "done"
        values = [{"slot": "weight", "value": "7"}, {"slot": "day", "value": "2026-01-06"}]
        model.scripts["extractor"] |= {"skill": "k1", "values": values, "skill_does_all": True}
        model.scripts["checker"] = agreeing("Day: 2026-01-06")
        other = approving(taught, "Record 7 kilos for the sixth", start_url=start_url)
    assert (other.status, other.model_calls) == ("done", 2)
    assert approving(agent, first, start_url=start_url).status == "done"
    assert [(sent["weight"], sent["day"][-1]) for sent in site.sent] == [("4", "5"), ("7", "6"), ("4", "5")]
