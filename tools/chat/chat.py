"""A role's way to ask its model for a typed answer."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from asusual.core.logs import get_logger
from asusual.core.meter import count, current_meter, notice
from asusual.tools.chat.endpoint import Endpoint
from asusual.tools.chat.errors import Moderated, NoAnswer, TimedOut, TooLong, Withheld
from asusual.tools.chat.preview import Prompt, withhold_if_showing
from asusual.tools.chat.replies import answer_in
from asusual.tools.chat.schemas import Schema, fitted, strict_schema, validator_for

log = get_logger(__name__)

T = TypeVar("T")
Reply = TypeVar("Reply", bound=BaseModel)

SHARES = (1.0, 0.5, 0.2)  # of a prompt's usual material; the last fits a context of 2,000 tokens
FAULTS_TOLD = 3
# What each role does, as the user is told of it.
_WORK = {
    "reranker": "search your history",
    "extractor": "read your request",
    "planner": "plan the steps",
    "policy": "choose the next step",
    "checker": "check the result",
    "terminator": "write the answer",
    "writer": "go on with the report",
    "fact_checker": "finish the report",
}


class Chat:
    """Calls are counted under the role's name. `ModelError` means that no later call can work either."""

    def __init__(self, role: str, endpoint: Endpoint, *, vision: bool = False) -> None:
        self.role = role
        self.vision = vision
        self._endpoint = endpoint

    def shares_model_with(self, other: "Chat | None") -> bool:
        return other is not None and other._endpoint is self._endpoint

    async def ask(self, system: str, user: str, schema: type[Reply], *, image: str | list[str] | None = None) -> Reply:
        """Raises `NoAnswer` if the model gives nothing usable. Images are sent only if `vision` is set."""
        shape = strict_schema(schema)

        def accept(data: dict[str, Any]) -> Reply:
            if not data.keys() & shape["properties"].keys():
                raise ValueError("it had none of the fields asked for")
            try:
                return schema.model_validate(fitted(data, shape))
            except ValidationError as error:
                faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
                raise ValueError("; ".join(list(faults)[:FAULTS_TOLD])) from None

        return await self._converse(self._prompt(system, user, shape, image), schema.__name__, accept, strict=True)

    async def attempt(
        self, system: str, write: Callable[[float], str], schema: type[Reply], *, image: str | None = None
    ) -> Reply | None:
        """`ask` for a role that can do without: None, and a notice in the result, if there is no answer.

        `write` makes the user's message from a share of its usual material, which shrinks until it fits.
        """
        meter, work = current_meter(), _WORK.get(self.role, "do a part of this")
        for share in SHARES:
            try:
                if cause := meter.given_up.get(self._endpoint.name):
                    raise NoAnswer(cause)
                reply = await self.ask(system, write(share), schema, image=image if share == 1 else None)
                meter.failures.pop(self.role, None)
                return reply
            except Withheld:
                return None
            except NoAnswer as error:
                # Every role's prompt holds the request, so it would be flagged again. Time-outs would spend the run's
                # whole budget, a step at a time.
                timed_out_again = isinstance(error, TimedOut) and str(error) in meter.failures.values()
                if isinstance(error, Moderated) or timed_out_again:
                    meter.given_up[self._endpoint.name] = str(error)
                if not isinstance(error, TooLong) or share == SHARES[-1]:
                    meter.failures[self.role] = str(error)
                    notice(f"I had to {work} without the model, because {error}.")
                    return None
                notice(f"To {work}, the model was given a shortened text, as it cannot take all of it.")
        return None

    async def fill(self, system: str, user: str, schema: Schema) -> dict[str, Any]:
        """`ask` with a host's own JSON Schema, which need not suit strict mode."""
        validate = await asyncio.to_thread(validator_for, schema)
        return await self._converse(self._prompt(system, user, schema, None), "Output", validate, strict=False)

    def _prompt(self, system: str, user: str, schema: Schema, image: str | list[str] | None) -> Prompt:
        images = [image] if isinstance(image, str) else image or []
        return Prompt(
            role=self.role,
            model=self._endpoint.name,
            address=self._endpoint.shown_address,
            system=system,
            # Half an emoji, cut off by a page's script, cannot be encoded.
            user=user.encode(errors="replace").decode(),
            reply_schema=schema,
            images=images if self.vision else [],
        )

    async def _converse(self, prompt: Prompt, name: str, accept: Callable[[dict[str, Any]], T], *, strict: bool) -> T:
        withhold_if_showing(prompt)
        wire = await self._endpoint.wire()
        fault, deadline = "", wire.deadline()
        for _ in ("first try", "try with the fault pointed out"):
            told = f"\n\nYour last reply could not be used: {fault}. Reply with the JSON object only." if fault else ""
            sent = prompt.model_copy(update={"user": prompt.user + told})
            said = await wire.send(sent, name, strict=strict, deadline=deadline)
            count(self.role, said.usage)
            log.info("model call", role=self.role, ending=said.ending, **said.usage.model_dump(exclude={"calls"}))
            if said.ending == "refused":
                raise NoAnswer("it refused to answer")
            try:
                return answer_in(said.text, accept)
            except ValueError as error:
                fault = "it was cut off for its length" if said.ending == "cut_off" else str(error)
                if strict and said.ending == "whole" and said.text.strip():
                    wire.needs_schema_in_words = True
        log.info("unusable reply", role=self.role, fault=fault)
        unusable = NoAnswer(f"its reply was {'cut off' if said.ending == 'cut_off' else 'not in the form asked for'}")
        unusable.add_note(fault)
        raise unusable
