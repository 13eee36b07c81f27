"""`Chat`, the interface through which a role asks its model for a typed answer."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from asusual.core.runs.usage import add_notice, current_meter, record_usage
from asusual.core.text.strings import replace_surrogates
from asusual.core.utils.logs import get_logger
from asusual.tools.chat.dry_run import skip_if_dry_run
from asusual.tools.chat.endpoint import ModelEndpoint
from asusual.tools.chat.errors import ModelTimedOut, NoModelAnswer, PromptModerated, PromptTooLong, SkippedInDryRun
from asusual.tools.chat.request import ChatPrompt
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

# The sizes at which a prompt is tried, as fractions of its usual size. The last fits a context of 2,000 tokens.
PROMPT_SIZE_FRACTIONS = (1.0, 0.5, 0.2)
MAX_REPORTED_ERRORS = 3
# The second attempt tells the model what was wrong with its first reply.
MAX_REPLY_ATTEMPTS = 2
# Completes notices to the user, such as "I had to ... without the model".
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
    """One role's access to its model. Usage is recorded under the role's name.

    Any method may raise `ModelError`, which means that later calls cannot succeed either (a wrong key, for example).
    """

    def __init__(self, role: str, endpoint: ModelEndpoint, *, vision: bool = False) -> None:
        self.role = role
        self.vision = vision
        self._endpoint = endpoint

    def shares_model_with(self, other: "Chat | None") -> bool:
        return other is not None and other._endpoint is self._endpoint

    async def ask(
        self, system: str, user: str, schema: type[ReplyT], *, image: str | list[str] | None = None
    ) -> ReplyT:
        """Returns the model's reply as an instance of `schema`, or raises `NoModelAnswer`.

        Images (JPEGs in base64) are sent only if `vision` is set.
        """
        json_schema = strict_schema(schema)

        def accept(data: dict[str, Any]) -> ReplyT:
            if not data.keys() & json_schema["properties"].keys():
                raise ValueError("it had none of the fields asked for")
            try:
                return schema.model_validate(coerce_to_schema(data, json_schema))
            except ValidationError as error:
                raise ValueError(_describe_validation_error(error)) from None

        return await self._request_reply(
            self._build_prompt(system, user, json_schema, image), schema.__name__, accept, strict=True
        )

    async def try_ask(
        self, system: str, write: Callable[[float], str], schema: type[ReplyT], *, image: str | None = None
    ) -> ReplyT | None:
        """Like `ask`, for a role that has a fallback: if there is no answer, adds a notice and returns None.

        `write` builds the user message at a given fraction of its usual size. It is called with smaller fractions until
        the prompt fits the model's context.
        """
        meter = current_meter()
        work = _ROLE_DESCRIPTIONS.get(self.role, "do a part of this")
        for fraction in PROMPT_SIZE_FRACTIONS:
            try:
                if cause := meter.given_up.get(self._endpoint.name):
                    raise NoModelAnswer(cause)
                reply = await self.ask(system, write(fraction), schema, image=image if fraction == 1 else None)
                meter.failures.pop(self.role, None)
                return reply
            except SkippedInDryRun:
                return None
            except NoModelAnswer as error:
                # Two failures stop the run from using this model at all. Moderation would flag every later prompt,
                # since they all contain the request. Repeated timeouts would use up the run's time budget.
                timed_out_again = isinstance(error, ModelTimedOut) and str(error) in meter.failures.values()
                if isinstance(error, PromptModerated) or timed_out_again:
                    meter.given_up[self._endpoint.name] = str(error)
                if not isinstance(error, PromptTooLong) or fraction == PROMPT_SIZE_FRACTIONS[-1]:
                    meter.failures[self.role] = str(error)
                    add_notice(f"I had to {work} without the model, because {error}.")
                    return None
                add_notice(f"To {work}, the model was given a shortened text, as it cannot take all of it.")
        return None

    async def ask_json(self, system: str, user: str, schema: JsonSchema) -> dict[str, Any]:
        """Like `ask`, with a JSON Schema from the host application, which need not be valid in strict mode."""
        validate = await asyncio.to_thread(build_validator, schema)
        return await self._request_reply(
            self._build_prompt(system, user, schema, None), "Output", validate, strict=False
        )

    def _build_prompt(self, system: str, user: str, schema: JsonSchema, image: str | list[str] | None) -> ChatPrompt:
        images = [image] if isinstance(image, str) else image or []
        return ChatPrompt(
            role=self.role,
            model=self._endpoint.name,
            address=self._endpoint.display_url,
            system=system,
            user=replace_surrogates(user),
            reply_schema=schema,
            images=images if self.vision else [],
        )

    async def _request_reply(
        self, prompt: ChatPrompt, name: str, accept: Callable[[dict[str, Any]], T], *, strict: bool
    ) -> T:
        """Sends the prompt and returns the reply as parsed by `accept`, asking again if it is unusable."""
        skip_if_dry_run(prompt)
        client = await self._endpoint.get_client()
        deadline = client.deadline()
        problem = ""
        for _ in range(MAX_REPLY_ATTEMPTS):
            user = prompt.user
            if problem:
                user += f"\n\nYour last reply could not be used: {problem}. Reply with the JSON object only."
            reply = await client.send(prompt.model_copy(update={"user": user}), name, strict=strict, deadline=deadline)
            record_usage(self.role, reply.usage)
            usage = reply.usage.model_dump(exclude={"calls"})
            log.info("model call", role=self.role, ending=reply.finish_reason, **usage)
            if reply.finish_reason == "refused":
                raise NoModelAnswer("it refused to answer")
            try:
                return parse_json_reply(reply.text, accept)
            except ValueError as error:
                problem = "it was cut off for its length" if reply.finish_reason == "cut_off" else str(error)
                if strict and reply.finish_reason == "whole" and reply.text.strip():
                    # A complete reply that violates a strict schema shows that the server does not enforce it.
                    client.needs_schema_in_prompt = True
        log.info("unusable reply", role=self.role, fault=problem)
        cause = "cut off" if reply.finish_reason == "cut_off" else "not in the form asked for"
        no_answer = NoModelAnswer(f"its reply was {cause}")
        no_answer.add_note(problem)
        raise no_answer


def _describe_validation_error(error: ValidationError) -> str:
    details = error.errors()[:MAX_REPORTED_ERRORS]
    return "; ".join(f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in details)
