"""Runs a benchmark task with browser-use's Agent alone, without any of our roles."""

import asyncio
import uuid

from asusual.core.results import RunResult
from asusual.core.settings import Settings
from asusual.evals.baselines.browser_use_agent import BrowserUseAgent
from asusual.evals.tasks import EvalTask
from asusual.tools.browser.chromium.launch import launch_chromium


async def run_browser_use_alone(task: EvalTask, settings: Settings) -> RunResult:
    """Returns the run with the status that the Agent claims, so that its wrong `done` rate can be compared with ours.

    Our browser session is not attached, since it would decline the dialogs that the Agent accepts.
    """
    agent = BrowserUseAgent(settings)
    chromium = await asyncio.to_thread(launch_chromium, settings)
    try:
        result = await agent.run(task.request, chromium.cdp_url, task.start_url)
    finally:
        await asyncio.to_thread(chromium.stop)
    usage = result.usage
    return RunResult(
        run_id=uuid.uuid4().hex,
        status="done" if result.claims_success else "failed",
        request=task.request,
        answer=result.answer,
        reason=None if result.claims_success else result.answer or result.error or "It did not finish.",
        final_url=result.final_url,
        steps=result.steps,
        model_calls=usage.calls,
        tokens=usage.input_tokens + usage.output_tokens,
        usage={"executor": usage},
    )
