"""How a run ends is told in plain words, with a way on, in the terminal and on the page."""

import asyncio
import os
import shutil
import threading

import pytest
import typer

from asusual import Agent
from asusual.cli import cli

from support.command import invoke
from support.endings import ENDINGS, JARGON, KEEP, play
from support.faulty import stall
from support.homes import HOMES, USER
from support.pages import serve
from support.plots import NOW, history


async def open_run(person, link, run):
    await person.go("about:blank")
    await person.go(link)
    await person.go(f"{person.page.url.partition('#')[0]}#/runs/{run.run_id}")
    await person.until(run.request)
    return "\n".join([person.page.text, *(each.name for each in person.page.elements)])


@pytest.mark.parametrize("name", ENDINGS)
async def test_an_ending_says_what_happened_and_what_to_try(name, agent, serve_page, person):
    ending = ENDINGS[name]
    printed = await asyncio.to_thread(play, ending, "alex")
    assert ending.says in printed and ending.command in printed and not JARGON.findall(printed), printed

    shown = await open_run(person, serve_page(agent), *agent.runs("alex"))
    assert ending.says in shown and not JARGON.findall(shown), shown
    assert not ending.button or ending.button in [each.name for each in person.page.elements]
    if "gone through" in printed or "went through" in printed:
        assert "asusual run" not in printed and "Try again" not in shown  # a new run would make the change again


async def test_the_buttons_name_a_site_and_try_again(agent, serve_page, person):
    await asyncio.to_thread(play, ENDINGS["site down"], "alex")
    await open_run(person, serve_page(agent), *agent.runs("alex"))
    await person.check_accessibility()
    with stall("redirect loop") as site:
        await person.until("Name a site")
        await person.do("click", "Name a site")
        await person.work("type", "address", site.url)
        await person.do("click", "Run it there")
        await person.until("I could not open " + site.url, "would not open")
        site.faults.clear()
        await person.do("click", "Try again")
        await person.until("I added Pebble Stool")
    assert site.cart == ["Pebble Stool"] and [run.request for run in agent.runs("alex")] == [KEEP] * 3


async def test_a_login_made_from_the_page_gets_the_next_run_past_a_wall(serve_page, person, monkeypatch):
    """The login window is real, on a screen that Chromium only pretends to have."""
    monkeypatch.setenv("ASUSUAL_CHROMIUM_ARGS", f"{os.environ['ASUSUAL_CHROMIUM_ARGS']} --ozone-platform=headless")
    at_the_window = threading.Event()

    def front(hit):
        if "pass=1" in hit.headers.get("Cookie", ""):
            return (
                "<title>Mugs</title><form action=/find role=search><input type=search name=q aria-label=Search></form>"
            )
        if at_the_window.is_set():
            return 200, {"Set-Cookie": "pass=1; Max-Age=600"}, "<script>setTimeout(close, 2000)</script>"
        return 403, {}, "Access denied"

    with serve({"/": front}) as site, Agent(allowed_sites=["127.0.0.1"]) as agent:
        await open_run(person, serve_page(agent), await agent.arun("search for mug", "alex", start_url=site.url))
        at_the_window.set()
        await person.do("click", "Log in to the site")
        await person.until("that login is now kept")
        at_the_window.clear()
        await person.do("click", "Try again with my login")
        await person.until("Not done", "Partly done")
        assert agent.runs("alex")[0].used_profile and any(hit.path == "/find" for hit in site.hits)


async def test_a_button_switches_on_the_skill_that_was_asked_for(agent, serve_page, person):
    memory, request = agent.memory("alex"), "record 2 kg of Kale"
    memory.add(history("https://farm.example"))
    skill = (await agent.aresolve(request, "alex", now=NOW)).skill.skill
    memory.edit_skill(skill.id, enabled=False)
    await open_run(person, serve_page(agent), await agent.arun(request, "alex", now=NOW))
    await person.do("click", "Switch the skill on")
    await person.until("The skill is switched on")
    assert memory.skill(skill.id).enabled


@pytest.mark.parametrize("release", ["0.1.0", "format-2"])
async def test_the_runs_of_an_earlier_release_still_show(release, home, serve_page, person):
    shutil.copytree(HOMES / release / "home", home)
    with Agent() as agent:
        link = serve_page(agent, USER)
        for run in agent.runs(USER):
            printed = (await asyncio.to_thread(invoke, "runs", run.run_id, "-u", USER)).output
            for text in (printed, await open_run(person, link, run)):
                assert (run.answer or "") in text and "Open http://" in text and not JARGON.findall(text), text


def command_names(command, *names):
    yield names
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_names(inner, *names, name)


def test_no_help_gives_a_flag_a_type_or_has_backticks():
    helps = {names: invoke(*names, "--help").output for names in command_names(typer.main.get_command(cli))}
    assert [names for names, text in helps.items() if "<bool>" in text or "`" in text] == []
    assert "--visible" in helps["run",]
