"""Each side does the same actions on the same pages, in a Chromium started the same way."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from statistics import mean
from typing import Any

from asusual.core.constraints import Intent, Request
from asusual.core.errors import BrowserError
from asusual.core.events import Target
from asusual.core.execution import Job, Plan, PlanStep, Situation, Step, Trail
from asusual.core.fingerprint import fingerprint
from asusual.core.page import Action
from asusual.core.settings import Settings, load_settings
from asusual.evals.bench.browser_pages import Pages, serving
from asusual.evals.bench.browser_run import whole_runs
from asusual.nodes.policy.model import ModelPolicy
from asusual.nodes.verifier import EffectVerifier
from asusual.tools.browser.connection import Connection, connect, warm_up
from asusual.tools.browser.session import BrowserOptions, open_browser
from asusual.tools.browser.stock_agent import run_stock_agent
from asusual.tools.chat.schemas import strict_schema

SIZES = {"small page": 20, "2,000 links": 2000}
SLOW_ROUNDS = 5
LOAD_WAIT_S = 30
TASK = "Write a note, raise the count and apply the form, a few times over."
_NO_OUTSIDE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


async def measure(settings: Settings, rounds: int) -> dict[str, Any]:
    local = {"cdp_url": None, "proxy": None, "chromium_args": [*settings.chromium_args, _NO_OUTSIDE]}
    settings = settings.model_copy(update=local)
    await asyncio.to_thread(warm_up)
    with serving() as pages:
        compared = {name: await _compare(settings, pages, pages.url(links), rounds) for name, links in SIZES.items()}
        slow = pages.url(SIZES["small page"], slow=True)
        one, four = await _at_once(1, settings, slow), await _at_once(4, settings, slow)
    return {"pages": compared, "parallel": {"one_s": one, "four_s": four, "ratio": four / one}}


def _actions(rounds: int) -> list[Action]:
    return [
        action
        for round in range(rounds)
        for action in (
            Action(kind="type", target=Target(name="Note"), value=f"shelf {round}"),
            Action(kind="click", target=Target(name="More")),
            Action(kind="click", target=Target(name="Apply")),
        )
    ]


async def _compare(settings: Settings, pages: Pages, url: str, rounds: int) -> dict[str, float]:
    async def checked(side: Callable[[Settings, str, list[Action]], Awaitable[Any]], name: str) -> Any:
        pages.sent.clear()
        result = await side(settings, url, _actions(rounds))
        if pages.sent != [(f"shelf {round}", "1") for round in range(rounds)]:
            raise BrowserError(f"{name} did not do the benchmark's actions: the server got {pages.sent}. Try again.")
        return result

    situations = await checked(_ours, "asusual")
    calls, stock_run = await checked(_stock, "browser-use")
    async with whole_runs(settings, url, TASK, len(_actions(rounds))) as runs:
        run = await checked(lambda _, __, actions: runs.with_model(actions), "asusual's run")
        replay = await checked(lambda *_: runs.replayed(), "asusual's replay")
    step = mean(step.seconds for step in situations[-1].trail.steps)
    stock_step = (calls[-1].time - calls[0].time) / (len(calls) - 1)
    prompts = [await _prompt(situation) for situation in situations]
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
        "floor_ms": await checked(_floor, "Bare CDP") * 1000,
        "prompt": prompt,
        "stock_prompt": stock_prompt,
        "prompt_share": prompt / stock_prompt,
        "messages_share": mean(messages for messages, _ in prompts) / mean(call.messages for call in calls),
    }


async def _ours(settings: Settings, url: str, actions: list[Action]) -> list[Situation]:
    """What the policy would see before each action, and at the end. A step is act, settle, observe and verify."""
    job = Job(
        request=Request(text=TASK, now=datetime.now(UTC)),
        intent=Intent(summary=TASK),
        constraints=[],
        plan=Plan(steps=[PlanStep(id="task", text=TASK)]),
    )
    async with await open_browser(settings, BrowserOptions(allowed_sites=["127.0.0.1"])) as browser:
        page = await browser.perform(Action(kind="navigate", value=url))
        situations = [Situation(job=job, trail=Trail(), page=page)]
        for number, action in enumerate(actions, 1):
            began, before = time.perf_counter(), page
            action.element = next(
                each.id for each in page.elements if action.target and each.name == action.target.name
            )
            page = await browser.perform(action)
            verdict = await EffectVerifier().verify(action, before, page)
            step = Step(number=number, action=action, verdict=verdict, url=page.url, after=fingerprint(page))
            step.seconds = time.perf_counter() - began
            situations.append(Situation(job=job, trail=Trail(steps=[*situations[-1].trail.steps, step]), page=page))
    return situations


class _Asked(Exception):
    """Carries the size of a prompt out of the policy, which is not to be answered."""


class _Scales:
    async def attempt(self, system: str, write: Callable[[float], str], schema: Any, **_: object) -> None:
        raise _Asked(len(system) + len(write(1.0)), len(json.dumps(strict_schema(schema))))


async def _prompt(situation: Situation) -> tuple[int, ...]:
    """The characters in the messages, and in the schema, that the policy sends for a step in free words."""
    scales: Any = _Scales()
    try:
        await ModelPolicy(scales, scales, page_chars=load_settings().page_chars).decide(situation)
    except _Asked as asked:
        return asked.args
    raise AssertionError("the policy did not ask its model")


@asynccontextmanager
async def _bare(settings: Settings, url: str) -> AsyncIterator[tuple[Connection, str, list[object]]]:
    """A browser on the page, the CDP session of its tab, and a list that grows with each load."""
    connection = await connect(settings, None, None, None)
    try:
        wire = connection.wire
        loads: list[object] = []
        wire.on("Page.loadEventFired", lambda event, _: loads.append(event))
        blank = (await wire.send("Target.getTargets", {"filter": [{"type": "page"}]}))["targetInfos"]
        tab = await wire.send("Target.createTarget", {"url": "about:blank"})
        for other in blank:
            await wire.send("Target.closeTarget", {"targetId": other["targetId"]})
        session = (await wire.send("Target.attachToTarget", tab | {"flatten": True}))["sessionId"]
        await wire.send("Page.enable", None, session)
        await wire.send("Page.navigate", {"url": url}, session)
        loaded = "new Promise(done => document.readyState == 'complete' ? done() : onload = () => setTimeout(done))"
        await wire.send("Runtime.evaluate", {"expression": loaded, "awaitPromise": True}, session)
        yield connection, session, loads
    finally:
        await connection.close()


async def _stock(settings: Settings, url: str, actions: list[Action]) -> Any:
    async with _bare(settings, url) as (connection, session, _):
        assert connection.chromium
        await connection.wire.send("Target.detachFromTarget", {"sessionId": session})
        return await run_stock_agent(connection.chromium.cdp_url, TASK, actions, connection.chromium.folder)


async def _floor(settings: Settings, url: str, actions: list[Action]) -> float:
    """Seconds a step: a click at the control's place, any text, and the load that sending the form causes."""
    async with _bare(settings, url) as (connection, session, loads):
        wire, began = connection.wire, time.perf_counter()
        for action in actions:
            assert action.target and action.target.name
            loads.clear()
            place = f"(({{x, y}}) => ({{x: x + 5, y: y + 5}}))({action.target.name.lower()}.getBoundingClientRect())"
            point = await wire.send("Runtime.evaluate", {"expression": place, "returnByValue": True}, session)
            for kind in ("mousePressed", "mouseReleased"):
                press = {"type": kind, "button": "left", "clickCount": 1}
                await wire.send("Input.dispatchMouseEvent", press | point["result"]["value"], session)
            if action.value:
                await wire.send("Input.insertText", {"text": action.value}, session)
            if action.target.name == "Apply":
                await wire.until(lambda: loads, LOAD_WAIT_S)
        return (time.perf_counter() - began) / len(actions)


async def _at_once(runs: int, settings: Settings, url: str) -> float:
    began = time.perf_counter()
    await asyncio.gather(*(_ours(settings, url, _actions(SLOW_ROUNDS)) for _ in range(runs)))
    return time.perf_counter() - began
