"""How a run ends is told in plain words, with a way on, in the terminal and on the page."""

import asyncio
import os
import shutil
import threading

import pytest
import typer

from asusual import Agent
from asusual.cli import cli

from support.allotment import NOW, history
from support.command import invoke
from support.faulty_shop import faulty_shop
from support.homes import HOMES, USER
from support.pages import serve
from support.run_outcomes import JARGON, KEEP, OUTCOME_CASES, run_case


async def open_run(ui, link, run):
    await ui.go(f"{link}#/runs/{run.run_id}")
    await ui.until(run.request)
    return "\n".join([ui.page.text, *(each.name for each in ui.page.elements)])


@pytest.mark.parametrize("name", OUTCOME_CASES)
async def test_an_ending_says_what_happened_and_what_to_try(name, agent, serve_page, ui):
    case = OUTCOME_CASES[name]
    printed = await asyncio.to_thread(run_case, case, "alex")
    assert case.says in printed and case.command in printed and not JARGON.findall(printed), printed

    shown = await open_run(ui, serve_page(agent), *agent.runs("alex"))
    assert case.says in shown and not JARGON.findall(shown), shown
    assert not case.button or case.button in [each.name for each in ui.page.elements]
    if "gone through" in printed or "went through" in printed:
        assert "asusual run" not in printed and "Try again" not in shown  # a new run would make the change again


async def test_the_buttons_name_a_site_and_try_again(agent, serve_page, ui):
    await asyncio.to_thread(run_case, OUTCOME_CASES["site down"], "alex")
    await open_run(ui, serve_page(agent), *agent.runs("alex"))
    await ui.check_accessibility()
    with faulty_shop("redirect loop") as site:
        await ui.until("Name a site")
        await ui.do("click", "Name a site")
        await ui.work("type", "address", site.url)
        await ui.do("click", "Run it there")
        await ui.until("I could not open " + site.url, "would not open")
        site.faults.clear()
        await ui.do("click", "Try again")
        await ui.until("I added Pebble Stool")
    assert site.cart == ["Pebble Stool"] and [run.request for run in agent.runs("alex")] == [KEEP] * 3


async def test_a_login_made_from_the_page_gets_the_next_run_past_a_wall(serve_page, ui, monkeypatch):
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
        await open_run(ui, serve_page(agent), await agent.arun("search for mug", "alex", start_url=site.url))
        at_the_window.set()
        await ui.do("click", "Log in to the site")
        await ui.until("that login is now kept")
        at_the_window.clear()
        await ui.do("click", "Try again with my login")
        await ui.until("Not done", "Partly done")
        assert agent.runs("alex")[0].used_profile and any(hit.path == "/find" for hit in site.hits)


async def test_a_button_switches_on_the_skill_that_was_asked_for(agent, serve_page, ui):
    memory, request = agent.memory("alex"), "record 2 kg of Kale"
    memory.add(history("https://farm.example"))
    skill = (await agent.aresolve(request, "alex", now=NOW)).skill.skill
    memory.edit_skill(skill.id, enabled=False)
    await open_run(ui, serve_page(agent), await agent.arun(request, "alex", now=NOW))
    await ui.do("click", "Switch the skill on")
    await ui.until("The skill is switched on")
    assert memory.skill(skill.id).enabled


@pytest.mark.parametrize("release", ["0.1.0", "format-2"])
async def test_the_runs_of_an_earlier_release_still_show(release, home, serve_page, ui):
    shutil.copytree(HOMES / release / "home", home)
    with Agent() as agent:
        link = serve_page(agent, USER)
        for run in agent.runs(USER):
            printed = (await asyncio.to_thread(invoke, "runs", run.run_id, "-u", USER)).output
            await ui.go("about:blank")
            for text in (printed, await open_run(ui, link, run)):
                assert (run.answer or "") in text and "Open http://" in text and not JARGON.findall(text), text


def command_names(command, *names):
    yield names
    for name, inner in getattr(command, "commands", {}).items():
        yield from command_names(inner, *names, name)


def test_no_help_gives_a_flag_a_type_or_has_backticks(capsys):
    command, helps = typer.main.get_command(cli), {}
    for names in command_names(command):
        assert command([*names, "--help"], standalone_mode=False) == 0
        helps[names] = capsys.readouterr().out
    assert [names for names, text in helps.items() if "<bool>" in text or "`" in text] == []
    assert "--visible" in helps["run",]
