"""Runs a benchmark's task with browser-use's stock Agent alone, as its own users would."""

import asyncio
import uuid

from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.evals.baselines.browser_use_agent import BrowserUseAgent
from asusual.evals.tasks import EvalTask
from asusual.tools.browser.chromium.launch import launch_chromium


async def run_browser_use_alone(task: EvalTask, settings: Settings) -> RunResult:
    """The status is the Agent's own claim, so that its wrong `done` can be compared with ours.

    Our browser session is not attached, since it would decline the dialogs that the Agent accepts.
    """
    agent, chromium = BrowserUseAgent(settings), await asyncio.to_thread(launch_chromium, settings)
    try:
        account = await agent.run(task.request, chromium.cdp_url, task.start_url)
    finally:
        await asyncio.to_thread(chromium.stop)
    usage = account.usage
    return RunResult(
        run_id=uuid.uuid4().hex,
        status="done" if account.claims_success else "failed",
        request=task.request,
        answer=account.answer,
        reason=None if account.claims_success else account.answer or account.error or "It did not finish.",
        final_url=account.final_url,
        steps=account.steps,
        model_calls=usage.calls,
        tokens=usage.input_tokens + usage.output_tokens,
        usage={"executor": usage},
    )
