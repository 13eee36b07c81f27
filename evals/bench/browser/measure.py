"""Runs the same actions on the same pages through asusual, browser-use and raw CDP, each in an identical Chromium.

In the results, "stock" is browser-use's own Agent and "floor" is raw CDP.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from statistics import mean
from typing import Any

from asusual.core.errors import BrowserError
from asusual.core.events import Target
from asusual.core.execution import Situation, Step, Trail
from asusual.core.page import Action
from asusual.core.settings import Settings, load_settings
from asusual.core.web.fingerprint import page_fingerprint
from asusual.evals.bench.browser.agent_runs import open_run_timer
from asusual.evals.bench.common import single_step_job
from asusual.evals.bench.page_server import BenchPageServer
from asusual.nodes.policy.model.policy import ModelPolicy
from asusual.nodes.verifier import EffectVerifier
from asusual.tools.browser.agents.stock import run_stock_agent_with_script
from asusual.tools.browser.cdp.connection import BrowserConnection, connect_browser, preload_browser_modules
from asusual.tools.browser.session import BrowserOptions, open_browser
from asusual.tools.chat.structured_output import strict_schema

LINKS_BY_PAGE = {"small page": 20, "2,000 links": 2000}
SLOW_ROUNDS = 5
LOAD_TIMEOUT_S = 30
TASK = "Write a note, raise the count and apply the form, a few times over."
_LOOPBACK_ONLY_FLAG = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


async def benchmark_browser(settings: Settings, rounds: int) -> dict[str, Any]:
    overrides = {"cdp_url": None, "proxy": None, "chromium_args": [*settings.chromium_args, _LOOPBACK_ONLY_FLAG]}
    settings = settings.model_copy(update=overrides)
    await asyncio.to_thread(preload_browser_modules)
    with BenchPageServer() as server:
        compared = {
            name: await _compare_on_page(settings, server, server.url(links), rounds)
            for name, links in LINKS_BY_PAGE.items()
        }
        # Runs on a slow page mostly wait, so four at once should take little longer than one.
        slow = server.url(LINKS_BY_PAGE["small page"], slow=True)
        one, four = await _time_parallel_runs(1, settings, slow), await _time_parallel_runs(4, settings, slow)
    return {"pages": compared, "parallel": {"one_s": one, "four_s": four, "ratio": four / one}}


def _scripted_actions(rounds: int) -> list[Action]:
    actions = []
    for number in range(rounds):
        actions += [
            Action(kind="type", target=Target(name="Note"), value=f"shelf {number}"),
            Action(kind="click", target=Target(name="More")),
            Action(kind="click", target=Target(name="Apply")),
        ]
    return actions


async def _compare_on_page(settings: Settings, server: BenchPageServer, url: str, rounds: int) -> dict[str, float]:
    async def checked(side: Callable[[Settings, str, list[Action]], Awaitable[Any]], name: str) -> Any:
        """Runs one side, and raises unless the server received exactly the expected submissions."""
        server.submissions.clear()
        result = await side(settings, url, _scripted_actions(rounds))
        if server.submissions != [(f"shelf {number}", "1") for number in range(rounds)]:
            raise BrowserError(
                f"{name} did not do the benchmark's actions: the server got {server.submissions}. Try again."
            )
        return result

    situations = await checked(_run_asusual_steps, "asusual")
    calls, stock_run = await checked(_run_browser_use, "browser-use")
    async with open_run_timer(settings, url, TASK, len(_scripted_actions(rounds))) as runs:
        run = await checked(lambda _, __, actions: runs.time_model_run(actions), "asusual's run")
        replay = await checked(lambda *_: runs.time_replay(), "asusual's replay")
    step = mean(step.seconds for step in situations[-1].trail.steps)
    stock_step = (calls[-1].time - calls[0].time) / (len(calls) - 1)
    prompts = [await _measure_prompt(situation) for situation in situations]
    prompt, stock_prompt = mean(map(sum, prompts)), mean(call.messages + call.schema for call in calls)
    return {
        "step_ms": step * 1000,
        "stock_step_ms": stock_step * 1000,
        "step_ratio": stock_step / step,
        "run_ms": run * 1000,
        "stock_run_ms": stock_run * 1000,
        "run_ratio": stock_run / run,
        "replay_ms": replay * 1000,
        "replay_ratio": stock_run / replay,
        "floor_ms": await checked(_time_raw_cdp, "Bare CDP") * 1000,
        "prompt": prompt,
        "stock_prompt": stock_prompt,
        "prompt_share": prompt / stock_prompt,
        "messages_share": mean(messages for messages, _ in prompts) / mean(call.messages for call in calls),
    }


async def _run_asusual_steps(settings: Settings, url: str, actions: list[Action]) -> list[Situation]:
    """Performs and times the actions. Returns what the policy would see before each one, and at the end.

    A step's time covers acting, waiting for the page to settle, observing and verifying.
    """
    job = single_step_job(TASK, step_id="task")
    async with await open_browser(settings, BrowserOptions(allowed_sites=["127.0.0.1"])) as browser:
        page = await browser.perform(Action(kind="navigate", value=url))
        situations = [Situation(job=job, trail=Trail(), page=page)]
        for number, action in enumerate(actions, 1):
            started, before = time.perf_counter(), page
            action.element = next(
                element.id for element in page.elements if action.target and element.name == action.target.name
            )
            page = await browser.perform(action)
            verdict = await EffectVerifier().verify(action, before, page)
            step = Step(number=number, action=action, verdict=verdict, url=page.url, after=page_fingerprint(page))
            step.seconds = time.perf_counter() - started
            situations.append(Situation(job=job, trail=Trail(steps=[*situations[-1].trail.steps, step]), page=page))
    return situations


class _PromptCaptured(Exception):
    """Stops the policy at its model call, and carries the prompt's sizes out."""


class _PromptSizeProbe:
    """Stands in for the policy's model client."""

    async def try_ask(self, system: str, write: Callable[[float], str], schema: Any, **_: object) -> None:
        raise _PromptCaptured(len(system) + len(write(1.0)), len(json.dumps(strict_schema(schema))))


async def _measure_prompt(situation: Situation) -> tuple[int, ...]:
    """Returns the characters in the messages and in the schema that the model policy would send."""
    probe: Any = _PromptSizeProbe()
    try:
        await ModelPolicy(probe, probe, page_chars=load_settings().page_chars).decide(situation)
    except _PromptCaptured as captured:
        return captured.args
    raise AssertionError("the policy did not ask its model")


@asynccontextmanager
async def _open_raw_cdp(settings: Settings, url: str) -> AsyncIterator[tuple[BrowserConnection, str, list[object]]]:
    """Opens the page in a new browser. Yields the connection, the tab's CDP session, and a list of load events."""
    connection = await connect_browser(settings, None, None, None)
    try:
        cdp = connection.cdp
        loads: list[object] = []
        cdp.on("Page.loadEventFired", lambda event, _: loads.append(event))
        initial_tabs = (await cdp.send("Target.getTargets", {"filter": [{"type": "page"}]}))["targetInfos"]
        tab = await cdp.send("Target.createTarget", {"url": "about:blank"})
        for other in initial_tabs:
            await cdp.send("Target.closeTarget", {"targetId": other["targetId"]})
        session = (await cdp.send("Target.attachToTarget", tab | {"flatten": True}))["sessionId"]
        await cdp.send("Page.enable", None, session)
        await cdp.send("Page.navigate", {"url": url}, session)
        loaded = "new Promise(done => document.readyState == 'complete' ? done() : onload = () => setTimeout(done))"
        await cdp.send("Runtime.evaluate", {"expression": loaded, "awaitPromise": True}, session)
        yield connection, session, loads
    finally:
        await connection.close()


async def _run_browser_use(settings: Settings, url: str, actions: list[Action]) -> Any:
    async with _open_raw_cdp(settings, url) as (connection, session, _):
        assert connection.chromium
        await connection.cdp.send("Target.detachFromTarget", {"sessionId": session})
        return await run_stock_agent_with_script(connection.chromium.cdp_url, TASK, actions, connection.chromium.folder)


async def _time_raw_cdp(settings: Settings, url: str, actions: list[Action]) -> float:
    """Returns the mean seconds of a step in raw CDP: a click, any typing, and the load after submitting."""
    async with _open_raw_cdp(settings, url) as (connection, session, loads):
        cdp, started = connection.cdp, time.perf_counter()
        for action in actions:
            assert action.target and action.target.name
            loads.clear()
            # Each control's id is its lower-case name, which makes it a JavaScript global.
            locate = f"(({{x, y}}) => ({{x: x + 5, y: y + 5}}))({action.target.name.lower()}.getBoundingClientRect())"
            point = await cdp.send("Runtime.evaluate", {"expression": locate, "returnByValue": True}, session)
            for kind in ("mousePressed", "mouseReleased"):
                press = {"type": kind, "button": "left", "clickCount": 1}
                await cdp.send("Input.dispatchMouseEvent", press | point["result"]["value"], session)
            if action.value:
                await cdp.send("Input.insertText", {"text": action.value}, session)
            if action.target.name == "Apply":
                await cdp.wait_until(lambda: loads, LOAD_TIMEOUT_S)
        return (time.perf_counter() - started) / len(actions)


async def _time_parallel_runs(runs: int, settings: Settings, url: str) -> float:
    started = time.perf_counter()
    await asyncio.gather(*(_run_asusual_steps(settings, url, _scripted_actions(SLOW_ROUNDS)) for _ in range(runs)))
    return time.perf_counter() - started
