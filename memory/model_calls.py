"""The calls that an import makes to a model: written first, so that their cost is known, and then made within a cap."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from asusual.core.meter import Meter, notice
from asusual.core.things import ModelCost
from asusual.memory.ledger import Ledger
from asusual.tools.chat.chat import SHARES, Chat
from asusual.tools.chat.errors import NoAnswer, TooLong
from asusual.tools.chat.schemas import strict_schema

Reply = TypeVar("Reply", bound=BaseModel)

CHARACTERS_A_TOKEN = 4
# A call is made again once if its reply is unusable, so the cap must have room for that.
SPARE_CALLS = 1
# One batch may hold something that a model refuses. So many failures in a row are the model's own.
MOST_FAILURES = 2


@dataclass(frozen=True)
class ModelCall(Generic[Reply]):
    about: str
    """What its items are, in the plural, for the estimate."""
    items: int
    system: str
    user: str
    schema: type[Reply]
    reply_tokens: int
    """The length of a usual reply."""
    keep: Callable[[Reply], None]
    """Stores the reply, so that it is not asked for again. It runs in a transaction, and may mark sites as stale."""
    rewrite: Callable[[float], str] | None = None
    """Writes `user` afresh, from a share of its material, if it depends on earlier replies or can be shortened."""

    @property
    def tokens(self) -> int:
        sent = len(self.system) + len(self.user) + len(json.dumps(strict_schema(self.schema)))
        return sent // CHARACTERS_A_TOKEN + self.reply_tokens


@dataclass(frozen=True)
class Budget:
    calls: Sequence[ModelCall[Any]]
    """The most useful first."""
    cap: int
    epoch: str | None
    """The ledger's, when the calls were written. Forgetting changes it."""

    @property
    def _allowed(self) -> int:
        return max(self.cap - SPARE_CALLS, 0)

    @property
    def cost(self) -> ModelCost:
        now, later = self.calls[: self._allowed], self.calls[self._allowed :]
        items: Counter[str] = Counter()
        for call in now:
            items[call.about] += call.items
        return ModelCost(
            calls=len(now),
            tokens=sum(call.tokens for call in now),
            items=items,
            later_calls=len(later),
            later_tokens=sum(call.tokens for call in later),
        )

    async def spend(self, ledger: Ledger, chat: Chat, meter: Meter, progress: Callable[[float], None]) -> None:
        """`meter` must be the one that is counting."""
        calls, failures = self.calls[: self._allowed], 0
        for done, call in enumerate(calls):
            if meter.calls >= self._allowed:
                return
            progress(done / len(calls))
            try:
                reply = await _ask(chat, call)
            except NoAnswer as error:
                if (failures := failures + 1) == MOST_FAILURES:
                    raise
                notice(f"Everything is stored, but some {call.about} are left for a later import, because {error}.")
                continue
            failures = 0
            if not await asyncio.to_thread(self._keep, ledger, call, reply):
                return

    def _keep(self, ledger: Ledger, call: ModelCall[Reply], reply: Reply) -> bool:
        """False if something has been forgotten meanwhile: the remaining calls may hold it too."""
        with ledger.lock("learn"), ledger.transaction():
            if is_current := ledger.meta().get("epoch") == self.epoch:
                call.keep(reply)
            return is_current


async def _ask(chat: Chat, call: ModelCall[Reply]) -> Reply:
    if call.rewrite is None:
        return await chat.ask(call.system, call.user, call.schema)
    for share in SHARES[:-1]:
        with suppress(TooLong):
            return await chat.ask(call.system, await asyncio.to_thread(call.rewrite, share), call.schema)
    return await chat.ask(call.system, await asyncio.to_thread(call.rewrite, SHARES[-1]), call.schema)


def numbered(items: Sequence[object]) -> str:
    """As JSON, so that an item's text cannot pose as another item."""
    return "\n".join(f"{number}. {json.dumps(item, ensure_ascii=False)}" for number, item in enumerate(items, 1))
