"""Runs an import's model calls. They are planned first, so that their cost is known, and then made within a cap."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from asusual.core.events import ModelCost
from asusual.core.runs.usage import UsageMeter, add_notice
from asusual.memory.database import UserDatabase
from asusual.tools.chat.chat import PROMPT_SIZE_FRACTIONS, Chat
from asusual.tools.chat.errors import NoModelAnswer, PromptTooLong
from asusual.tools.chat.structured_output import strict_schema

ReplyT = TypeVar("ReplyT", bound=BaseModel)

CHARS_PER_TOKEN = 4
# A call is retried once if its reply is unusable, so the cap must leave room for that.
CALLS_RESERVED_FOR_RETRY = 1
# The model may refuse one batch for its content. This many failures in a row point to the model itself.
MAX_CONSECUTIVE_FAILURES = 2


@dataclass(frozen=True)
class ModelCall(Generic[ReplyT]):
    item_label: str
    """A plural noun for its items, such as "episodes", which is shown in the cost estimate."""
    items: int
    system: str
    user: str
    schema: type[ReplyT]
    reply_tokens: int
    """The expected length of the reply."""
    save_reply: Callable[[ReplyT], None]
    """Stores the reply, so that the call is not planned again. It runs in a transaction, and may mark sites as stale.
    """
    rebuild_prompt: Callable[[float], str] | None = None
    """Rebuilds `user` from a fraction of its material. Set it if the prompt depends on earlier replies or can shrink.
    """

    @property
    def tokens(self) -> int:
        sent = len(self.system) + len(self.user) + len(json.dumps(strict_schema(self.schema)))
        return sent // CHARS_PER_TOKEN + self.reply_tokens


@dataclass(frozen=True)
class ModelCallPlan:
    calls: Sequence[ModelCall[Any]]
    """The most useful first."""
    cap: int
    epoch: str | None
    """The database's epoch when the calls were planned. Forgetting changes it."""

    @property
    def _max_calls(self) -> int:
        return max(self.cap - CALLS_RESERVED_FOR_RETRY, 0)

    @property
    def cost(self) -> ModelCost:
        now, later = self.calls[: self._max_calls], self.calls[self._max_calls :]
        items: Counter[str] = Counter()
        for call in now:
            items[call.item_label] += call.items
        return ModelCost(
            calls=len(now),
            tokens=sum(call.tokens for call in now),
            items=items,
            later_calls=len(later),
            later_tokens=sum(call.tokens for call in later),
        )

    async def run_calls(
        self, database: UserDatabase, chat: Chat, meter: UsageMeter, progress: Callable[[float], None]
    ) -> None:
        """Makes the calls that fit under the cap and saves their replies. `meter` must be the active usage meter."""
        calls, failures = self.calls[: self._max_calls], 0
        for done, call in enumerate(calls):
            if meter.calls >= self._max_calls:
                return
            progress(done / len(calls))
            try:
                reply = await _ask_with_shrinking_prompt(chat, call)
            except NoModelAnswer as error:
                failures += 1
                if failures == MAX_CONSECUTIVE_FAILURES:
                    raise
                add_notice(
                    f"Everything is stored, but some {call.item_label} are left for a later import, because {error}."
                )
                continue
            failures = 0
            if not await asyncio.to_thread(self._save_if_current, database, call, reply):
                return

    def _save_if_current(self, database: UserDatabase, call: ModelCall[ReplyT], reply: ReplyT) -> bool:
        """Saves the reply, or returns False if data was forgotten since planning, as the prompts may contain it."""
        with database.lock("learn"), database.transaction():
            if is_current := database.meta().get("epoch") == self.epoch:
                call.save_reply(reply)
            return is_current


async def _ask_with_shrinking_prompt(chat: Chat, call: ModelCall[ReplyT]) -> ReplyT:
    if call.rebuild_prompt is None:
        return await chat.ask(call.system, call.user, call.schema)
    for share in PROMPT_SIZE_FRACTIONS[:-1]:
        with suppress(PromptTooLong):
            return await chat.ask(call.system, await asyncio.to_thread(call.rebuild_prompt, share), call.schema)
    return await chat.ask(
        call.system, await asyncio.to_thread(call.rebuild_prompt, PROMPT_SIZE_FRACTIONS[-1]), call.schema
    )


def format_numbered_items(items: Sequence[object]) -> str:
    """Formats items as a numbered list. Each is JSON, so that an item's text cannot pose as another item."""
    return "\n".join(f"{number}. {json.dumps(item, ensure_ascii=False)}" for number, item in enumerate(items, 1))
