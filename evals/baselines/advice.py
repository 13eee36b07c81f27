"""The base of AWM and ReasoningBank, in which a model turns past trails and runs into advice for the policy."""

from collections.abc import Callable
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from asusual.core.constraints import Evidence, Request
from asusual.core.history import History
from asusual.core.results import RunResult
from asusual.core.text.strings import truncate_line
from asusual.evals.baselines.common import HistoryWithoutSkills, chat_or_default, embedder_or_default
from asusual.evals.conditions import INDUCTION_USAGE_KEY
from asusual.memory.runs.records import ENDED
from asusual.memory.runs.run_log import RunLog
from asusual.memory.store import UserStore
from asusual.nodes.common.prompts.task import format_step
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.tools.chat.chat import Chat
from asusual.tools.embedder import Embedder

MAX_PAST_RUNS = 200
ReplyT = TypeVar("ReplyT", bound=BaseModel)


class AdviceRetriever:
    """Our retriever with skills hidden, and a subclass's advice added to the evidence. It needs a model."""

    def __init__(self, embedder: Embedder | None = None, chat: Chat | None = None) -> None:
        self._embedder = embedder_or_default(embedder)
        self._chat = chat_or_default(chat, type(self).__name__, INDUCTION_USAGE_KEY)
        self._base = MemoryRetriever(self._embedder)
        self._replies: WeakKeyDictionary[History, dict[tuple[str, str], Any]] = WeakKeyDictionary()

    async def retrieve(self, request: Request, history: History) -> Evidence:
        evidence = await self._base.retrieve(request, HistoryWithoutSkills.of(history))
        evidence.advice = await self._advise(request, history, evidence)
        return evidence

    async def _advise(self, request: Request, history: History, evidence: Evidence) -> list[str]:
        raise NotImplementedError

    async def _induce(
        self, history: History, system: str, build_prompt: Callable[[float], str], schema: type[ReplyT]
    ) -> ReplyT | None:
        """Returns the model's reply to a prompt, cached for each history, or None if it gives no answer.

        `build_prompt` takes the share of its size limit that it may use. The cache's key is the whole prompt, so advice
        that came from something the user has since forgotten is never returned.
        """
        replies = self._replies.setdefault(history, {})
        key = (system, build_prompt(1.0))
        reply: ReplyT | None = replies.get(key) or await self._chat.try_ask(system, build_prompt, schema)
        replies[key] = reply
        return reply


def load_past_runs(history: History) -> list[RunResult]:
    """Returns the user's finished runs that took at least one action, newest first. Blocking."""
    saved = RunLog(cast(UserStore, history)).latest(MAX_PAST_RUNS)
    return [run.result for run in saved if run.state == ENDED and run.result.steps]


def format_run(run: RunResult) -> list[str]:
    ending = run.answer if run.status == "done" else run.reason
    return [
        f"Task: {truncate_line(run.request, 500)}",
        *(f"  {format_step(step)}" for step in run.steps),
        f"  Ended {run.status}: {truncate_line(ending or '', 400)}",
    ]
