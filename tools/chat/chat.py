"""A role's way to ask its model for a typed answer."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from asusual.core.runs.usage import add_notice, current_meter, record_usage
from asusual.core.utils.logs import get_logger
from asusual.tools.chat.dry_run import ChatPrompt, skip_if_dry_run
from asusual.tools.chat.endpoint import ModelEndpoint
from asusual.tools.chat.errors import ModelTimedOut, NoModelAnswer, PromptModerated, PromptTooLong, SkippedInDryRun
from asusual.tools.chat.structured_output import (
    JsonSchema,
    build_validator,
    coerce_to_schema,
    parse_json_reply,
    strict_schema,
)

log = get_logger(__name__)

T = TypeVar("T")
ReplyT = TypeVar("ReplyT", bound=BaseModel)

PROMPT_SIZE_FRACTIONS = (1.0, 0.5, 0.2)  # of a prompt's usual material; the last fits a context of 2,000 tokens
MAX_REPORTED_ERRORS = 3
# What each role does, as the user is told of it.
_ROLE_DESCRIPTIONS = {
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

    def __init__(self, role: str, endpoint: ModelEndpoint, *, vision: bool = False) -> None:
        self.role = role
        self.vision = vision
        self._endpoint = endpoint

    def shares_model_with(self, other: "Chat | None") -> bool:
        return other is not None and other._endpoint is self._endpoint

    async def ask(
        self, system: str, user: str, schema: type[ReplyT], *, image: str | list[str] | None = None
    ) -> ReplyT:
        """Raises `NoModelAnswer` if the model gives nothing usable. Images are sent only if `vision` is set."""
        shape = strict_schema(schema)

        def accept(data: dict[str, Any]) -> ReplyT:
            if not data.keys() & shape["properties"].keys():
                raise ValueError("it had none of the fields asked for")
            try:
                return schema.model_validate(coerce_to_schema(data, shape))
            except ValidationError as error:
                faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
                raise ValueError("; ".join(list(faults)[:MAX_REPORTED_ERRORS])) from None

        return await self._converse(self._prompt(system, user, shape, image), schema.__name__, accept, strict=True)

    async def try_ask(
        self, system: str, write: Callable[[float], str], schema: type[ReplyT], *, image: str | None = None
    ) -> ReplyT | None:
        """`ask` for a role that can do without: None, and a notice in the result, if there is no answer.

        `write` makes the user's message from a share of its usual material, which shrinks until it fits.
        """
        meter, work = current_meter(), _ROLE_DESCRIPTIONS.get(self.role, "do a part of this")
        for share in PROMPT_SIZE_FRACTIONS:
            try:
                if cause := meter.given_up.get(self._endpoint.name):
                    raise NoModelAnswer(cause)
                reply = await self.ask(system, write(share), schema, image=image if share == 1 else None)
                meter.failures.pop(self.role, None)
                return reply
            except SkippedInDryRun:
                return None
            except NoModelAnswer as error:
                # Every role's prompt holds the request, so it would be flagged again. Time-outs would spend the run's
                # whole budget, a step at a time.
                timed_out_again = isinstance(error, ModelTimedOut) and str(error) in meter.failures.values()
                if isinstance(error, PromptModerated) or timed_out_again:
                    meter.given_up[self._endpoint.name] = str(error)
                if not isinstance(error, PromptTooLong) or share == PROMPT_SIZE_FRACTIONS[-1]:
                    meter.failures[self.role] = str(error)
                    add_notice(f"I had to {work} without the model, because {error}.")
                    return None
                add_notice(f"To {work}, the model was given a shortened text, as it cannot take all of it.")
        return None

    async def ask_json(self, system: str, user: str, schema: JsonSchema) -> dict[str, Any]:
        """`ask` with a host's own JSON Schema, which need not suit strict mode."""
        validate = await asyncio.to_thread(build_validator, schema)
        return await self._converse(self._prompt(system, user, schema, None), "Output", validate, strict=False)

    def _prompt(self, system: str, user: str, schema: JsonSchema, image: str | list[str] | None) -> ChatPrompt:
        images = [image] if isinstance(image, str) else image or []
        return ChatPrompt(
            role=self.role,
            model=self._endpoint.name,
            address=self._endpoint.display_url,
            system=system,
            # Half an emoji, cut off by a page's script, cannot be encoded.
            user=user.encode(errors="replace").decode(),
            reply_schema=schema,
            images=images if self.vision else [],
        )

    async def _converse(
        self, prompt: ChatPrompt, name: str, accept: Callable[[dict[str, Any]], T], *, strict: bool
    ) -> T:
        skip_if_dry_run(prompt)
        wire = await self._endpoint.get_client()
        fault, deadline = "", wire.deadline()
        for _ in ("first try", "try with the fault pointed out"):
            told = f"\n\nYour last reply could not be used: {fault}. Reply with the JSON object only." if fault else ""
            sent = prompt.model_copy(update={"user": prompt.user + told})
            said = await wire.send(sent, name, strict=strict, deadline=deadline)
            record_usage(self.role, said.usage)
            log.info(
                "model call", role=self.role, ending=said.finish_reason, **said.usage.model_dump(exclude={"calls"})
            )
            if said.finish_reason == "refused":
                raise NoModelAnswer("it refused to answer")
            try:
                return parse_json_reply(said.text, accept)
            except ValueError as error:
                fault = "it was cut off for its length" if said.finish_reason == "cut_off" else str(error)
                if strict and said.finish_reason == "whole" and said.text.strip():
                    wire.needs_schema_in_prompt = True
        log.info("unusable reply", role=self.role, fault=fault)
        unusable = NoModelAnswer(
            f"its reply was {'cut off' if said.finish_reason == 'cut_off' else 'not in the form asked for'}"
        )
        unusable.add_note(fault)
        raise unusable
