"""Teaching a skill by showing it once."""

import json

import pytest

from asusual import Agent, InputError
from asusual.tools.browser.storage import save_session_cookies
from asusual.tools.recorder import session

from support.allotment import NOW, episode_events, history, logs_harvest
from support.command import invoke
from support.pages import redirect, serve
from support.recording import user_in

FARM = "https://farm.example"
SHOWING = logs_harvest(1, FARM, "2", "Plums")
FORM = """<title>Seeds</title><form method=post action=/sow><label>Seed <input id=seed name=seed></label>
<label><input type=checkbox id=net name=net> Netted</label><button id=sow>Sow</button></form>"""


def asked(agent, request):
    call = agent.resolve(request, now=NOW).skill
    return call and call.values


def test_a_job_recorded_behind_a_login_is_replayed_with_another_value_and_no_model(agent, monkeypatch):
    class Shown(session.Recorder):
        def __init__(self, settings, **options):
            super().__init__(settings, headless=True, **options)

        async def open(self, url):
            await super().open(url)
            async with user_in(self, url) as user:
                await user.click("seed")
                await user.type("rocket")
                await user.click("net")
                await user.click("sow")
                await user.look_at("/sown")

    def form(hit):
        return FORM if "who=ana" in hit.headers.get("Cookie", "") else "Please sign in"

    monkeypatch.setattr(session, "Recorder", Shown)
    (profile := agent.memory("me")._store.folder / "profile").mkdir(parents=True)
    save_session_cookies(profile, [{"name": "who", "value": "ana", "domain": "127.0.0.1", "path": "/"}])
    with serve(
        {"/seeds": form, "/sow": lambda hit: redirect("/sown"), "/sown": "<title>Well sown</title>Sown"}
    ) as site:
        taught = invoke("record", "--skill", "sow some rocket", "--profile", f"{site.url}/seeds", "--json")
        assert json.loads(taught.stdout)["name"] == "sow some ⟨seed⟩"
        asking = agent.run("sow some chard", "me", profile=True)  # the guard cannot tell what "Sow" does
        assert ([question.kind for question in asking.questions], len(site.posts())) == (["approval"], 1)
        assert agent.resume(asking.run_id, True, "me").status == "done"
        assert "Replayed your skill: sow some ⟨seed⟩" in invoke("runs", asking.run_id).stdout
        assert [hit.body for hit in site.posts()] == [b"seed=rocket&net=on", b"seed=chard&net=on"]

    # Only the recorded events hold this title.
    assert invoke("forget", "--matching", "well sown", "--yes").stdout.count("1 skill") == 1
    assert agent.memory("me").skills() == []


def test_a_new_name_is_what_it_is_asked_for_by_and_says_which_values_may_differ(agent):
    memory = agent.memory("me")
    skill = memory.teach("do the weighing", SHOWING)
    assert memory.edit_skill(skill.id, name="put down 2 kg of ⟨crop⟩").name == "put down ⟨weight⟩ kg of ⟨crop⟩"
    assert asked(agent, "put down 4 kg of Kale") == {"day": "08/01/2026", "weight": "4", "crop": "Kale"}
    assert asked(agent, "do the weighing") is None

    memory.edit_skill(skill.id, name="put down Plums on 07/01/2026")
    assert asked(agent, "put down Kale on 03/01/2026") == {"day": "03/01/2026", "weight": "2", "crop": "Kale"}


@pytest.mark.parametrize(
    ("name", "request_", "weight"), [("weigh 2 Plums", "weigh 5 Plums", "5"), ("Plums", "Plums", "2")]
)
def test_a_name_whose_values_cannot_be_told_apart_still_finds_its_skill(agent, name, request_, weight):
    agent.memory("me").teach(name, SHOWING)
    assert asked(agent, request_) == {"day": "08/01/2026", "weight": weight, "crop": "Plums"}


def test_a_skill_that_is_asked_for_by_name_says_which_preference_it_leaves_out(agent):
    memory = agent.memory("me")
    memory.add(history(FARM))
    memory.teach("weigh in 2 kg of Plums", SHOWING)
    memory.add_habit("size", "M")
    resolution = agent.resolve("weigh in 3 kg of Kale", now=NOW)
    assert resolution.skill.values["crop"] == "Kale"
    assert "size: M" in resolution.skill.doubt and resolution.skill.doubt in resolution.notices


def test_showing_it_again_replaces_it_but_not_one_that_was_renamed(agent):
    memory = agent.memory("me")
    memory.edit_skill(memory.teach("weigh in Plums", SHOWING).id, enabled=False)
    again = memory.teach("Weigh in Kale", logs_harvest(0.5, FARM, "7", "Kale"))
    assert [(skill.id, skill.enabled) for skill in memory.skills()] == [(again.id, True)]

    memory.edit_skill(again.id, name="the big weighing")
    memory.teach("Weigh in Kale", logs_harvest(0.2, FARM, "1", "Kale"))
    with pytest.raises(InputError, match="Another skill"):
        memory.edit_skill(again.id, name="weigh in kale")
    assert [skill.name for skill in memory.skills()] == ["Weigh in ⟨crop⟩", "the big weighing"]


@pytest.mark.parametrize(
    ("name", "base", "typed", "cause"),
    [
        ("note it", FARM, "card 4111 1111 1111 1111", "another secret"),
        ("note that my password is hunter22", FARM, "hello", "seems to hold a password"),
        ("note it", "https://clinic.example", "hello", "EXCLUDED_SITES"),
        ("note ⟨colour⟩", FARM, "hello", "no value ⟨colour⟩"),
        (" ?! ", FARM, "hello", "needs a name"),
    ],
)
def test_a_showing_that_cannot_be_kept_is_refused_with_its_cause(name, base, typed, cause):
    showing = episode_events(
        1, base, ("/notes", "Notes"), ("type", "textbox", "Note", typed), ("submit", "button", "Save")
    )
    with Agent(excluded_sites=["clinic.example"]) as agent:
        with pytest.raises(InputError, match=cause):
            agent.memory("me").teach(name, showing)
        assert agent.memory("me").skills() == []
