"""Sends prompts to one model, and adapts the request to what its server accepts.

Servers that claim to be compatible with OpenAI differ in the features that they support. The client starts with all of
them, drops those that the server rejects, and remembers the result for later calls.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.exceptions import ModelAPIError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai.chat_models.base import BaseChatOpenAI
from openai import ContentFilterFinishReasonError, LengthFinishReasonError

from asusual.core.errors import ModelError
from asusual.core.runs.usage import Usage, add_notice
from asusual.core.settings import Settings
from asusual.core.text.strings import truncate_line
from asusual.tools.chat.errors import ModelTimedOut, NoModelAnswer, PromptModerated, PromptTooLong
from asusual.tools.chat.openai_model import create_openai_model, find_proxy_variables
from asusual.tools.chat.provider_failures import classify_provider_error
from asusual.tools.chat.request import ChatPrompt
from asusual.tools.chat.request_features import (
    RESPONSE_FORMATS,
    RequestFeature,
    find_rejected_feature,
    richest_response_format,
)
from asusual.tools.chat.structured_output import without_bounds
from asusual.tools.retries import Backoff, ProviderFailure

# Estimates usage for servers that report none. A real tokeniser would have to be downloaded.
CHARS_PER_TOKEN = 4
MAX_DETAIL_CHARS = 300


@dataclass(frozen=True)
class ModelCompletion:
    text: str
    usage: Usage
    finish_reason: Literal["whole", "cut_off", "refused"] = "whole"


class ChatClient:
    """`source` is a model name, served at the URL `address`, or a LangChain chat model.

    Throughout this class, `without` is the set of features to leave out of a request.
    """

    def __init__(self, source: BaseChatModel | str, address: str | None, settings: Settings) -> None:
        self._is_named = isinstance(source, str)
        self._model: BaseChatModel
        self.close: Callable[[], Awaitable[None]] | None = None
        if isinstance(source, str):
            self._model, self.close = create_openai_model(source, address or "", settings)
        else:
            self._model = source
        self._is_openai = isinstance(self._model, BaseChatOpenAI)
        self._settings = settings
        # A model object keeps the options and retries that its owner configured.
        options: dict[RequestFeature, object] = {
            "temperature": settings.model_temperature,
            "reasoning_effort": settings.model_reasoning_effort,
        }
        self._options = {name: value for name, value in options.items() if self._is_named and value is not None}
        if settings.model_temperature == "none":
            self._options.pop("temperature", None)
        self._backoff = Backoff(settings.model_retries if self._is_named else 0)
        self._unsupported: set[RequestFeature] = options.keys() - self._options.keys()
        if not self._is_openai:
            # JSON mode is specific to OpenAI's API.
            self._unsupported.add("json")
        # Keyed by the schema's name, because a server that rejects one role's schema may accept another's.
        self._rejected_formats: dict[str, set[RequestFeature]] = {}
        self._has_connected = False
        self.needs_schema_in_prompt = False
        """Set if the server accepts a response schema but then ignores it."""

    def deadline(self) -> float:
        """Returns the `time.monotonic()` deadline of a call that starts now.

        The HTTP client's timeout is not enough: it applies to each read, so a slow trickle of bytes never triggers it.
        """
        return time.monotonic() + self._settings.model_timeout

    async def send(self, prompt: ChatPrompt, name: str, *, strict: bool, deadline: float) -> ModelCompletion:
        """Returns the model's completion, retrying as needed until `deadline`. `name` names the reply's schema.

        Raises `NoModelAnswer` if only this call failed, and `ModelError` if later calls would fail too.
        """
        if rate_limit := self._backoff.active_rate_limit(deadline):
            raise self._error_for(rate_limit, prompt)
        unused: set[RequestFeature] = set() if prompt.images else {"images"}
        if not strict or without_bounds(prompt.reply_schema) == prompt.reply_schema:
            unused.add("bounds")
        without = self._unsupported | self._rejected_formats.get(name, set()) | unused
        retry_count = 0
        was_rejected = False
        while True:
            try:
                async with asyncio.timeout(deadline - time.monotonic()):
                    completion = await self._call(prompt, name, strict, without)
                break
            except Exception as error:  # each provider raises types of its own
                failure = classify_provider_error(error)
            if feature := find_rejected_feature(failure, without):
                without.add(feature)
            elif failure.cause == "rejected" and not was_rejected:
                # The error blames no feature and may be transient, so send the same request once more.
                was_rejected = True
            elif failure.cause == "rejected" and (feature := richest_response_format(without)):
                without.add(feature)
            elif await self._backoff.wait(failure, retry_count, deadline):
                retry_count += 1
            else:
                raise self._error_for(failure, prompt)
        self._backoff.reset()
        self._has_connected = True
        # Dropped features are remembered only after a success, which proves that they were the cause. A host's own
        # (non-strict) schema differs from call to call, so nothing is learnt from it.
        if strict:
            self._unsupported |= without - unused - set(RESPONSE_FORMATS)
            self._rejected_formats[name] = without & set(RESPONSE_FORMATS)
        self._add_dropped_feature_notices(prompt, without)
        return completion

    def _add_dropped_feature_notices(self, prompt: ChatPrompt, without: set[RequestFeature]) -> None:
        if prompt.images and "images" in without:
            add_notice(f"The model {prompt.model} takes no images, so it saw the pages' text only.")
        for option in sorted(without & self._options.keys()):
            if f"model_{option}" in self._settings.model_fields_set:
                add_notice(f"The model {prompt.model} refused the {option} that is set, so its own was used.")

    async def _call(self, prompt: ChatPrompt, name: str, strict: bool, without: set[RequestFeature]) -> ModelCompletion:
        messages = _build_messages(prompt, without, self.needs_schema_in_prompt or "schema" in without)
        # `nostream` keeps the JSON out of the chat that LangGraph streams to a user.
        config = RunnableConfig(run_name=name, tags=["nostream"], metadata={"asusual_role": prompt.role})
        options: dict[str, Any] = {option: value for option, value in self._options.items() if option not in without}
        reply_schema = without_bounds(prompt.reply_schema) if strict and "bounds" in without else prompt.reply_schema
        if "schema" not in without and not self._is_openai:
            structured_model = self._model.with_structured_output({"title": name, **reply_schema}, include_raw=True)
            output: Any = await structured_model.ainvoke(messages, config)
            return _completion_from(output["raw"], prompt)
        if "schema" not in without:
            schema = {"name": name, "schema": reply_schema, "strict": strict}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json" not in without:
            options["response_format"] = {"type": "json_object"}
        try:
            return _completion_from(await self._model.ainvoke(messages, config, **options), prompt)
        except LengthFinishReasonError as error:
            reported = error.completion.usage
            if reported:
                usage = Usage(calls=1, input_tokens=reported.prompt_tokens, output_tokens=reported.completion_tokens)
            else:
                usage = _estimate_usage(prompt, "")
            return ModelCompletion("", usage, "cut_off")
        except ContentFilterFinishReasonError:
            return ModelCompletion("", _estimate_usage(prompt, ""), "refused")

    def _error_for(self, failure: ProviderFailure, prompt: ChatPrompt) -> Exception:
        """Returns the exception to raise for a failure, with the API key removed from its message."""
        model = f"{prompt.model}{f' at {prompt.address}' if prompt.address else ''}"
        detail = failure.detail
        secret = getattr(self._model, "openai_api_key", None)
        if hasattr(secret, "get_secret_value") and secret and secret.get_secret_value() != "none":
            detail = detail.replace(secret.get_secret_value(), "***")
        detail = truncate_line(detail, MAX_DETAIL_CHARS)

        def fatal(problem: str, hint_for_name: str, hint_for_object: str) -> ModelError:
            return ModelError(
                f"The model {model} {problem} ({detail}). Check {hint_for_name if self._is_named else hint_for_object}."
            )

        match failure.cause:
            case "key":
                return fatal("refused the key", "OPENAI_API_KEY", "its key")
            case "access":
                return fatal("refused access", "what OPENAI_API_KEY may use, and from where", "what its key may use")
            case "credit":
                return fatal("has no credit left", "the account of OPENAI_API_KEY", "its account")
            case "quota":
                return fatal("has no quota left for today", "the plan of OPENAI_API_KEY", "its account's plan")
            case "name":
                return fatal("was not found", "ASUSUAL_MODEL, and OPENAI_BASE_URL (most end in /v1)", "its name")
            case "unreachable" if not self._has_connected:
                settings = ", ".join(["OPENAI_BASE_URL", *find_proxy_variables()])
                return fatal("cannot be reached", f"{settings}, and that the server is running", "its address")
            case "unreachable":
                return NoModelAnswer(f"it can no longer be reached ({detail})")
            case "moderation":
                return PromptModerated(f"its provider's moderation refused the prompt ({detail})")
            case "too_long":
                return PromptTooLong(f"the prompt is too long for it ({detail})")
            case "rate":
                wait_note = (
                    f", and was told to wait {failure.retry_after:.0f} s" if (failure.retry_after or 0) >= 1 else ""
                )
                return NoModelAnswer(f"it is over its rate limit{wait_note} ({detail})")
            case "timeout":
                return ModelTimedOut(f"it timed out (ASUSUAL_MODEL_TIMEOUT is {self._settings.model_timeout:g} s)")
            case _:
                return NoModelAnswer(f"it failed: {detail}")


def _build_messages(prompt: ChatPrompt, without: set[RequestFeature], schema_in_prompt: bool) -> list[BaseMessage]:
    system, user = prompt.system, prompt.user
    if schema_in_prompt:
        system += f"\n\nReply with one JSON object that is valid under this schema:\n{json.dumps(prompt.reply_schema)}"
    if "system" in without:
        user = f"{system}\n\n{user}"
    user_message = HumanMessage(user)
    if prompt.images and "images" not in without:
        image_parts = [
            {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{image}"}} for image in prompt.images
        ]
        user_message = HumanMessage([{"type": "text", "text": user}, *image_parts])
    return [user_message] if "system" in without else [SystemMessage(system), user_message]


def _completion_from(message: AIMessage, prompt: ChatPrompt) -> ModelCompletion:
    text = json.dumps(message.tool_calls[0]["args"]) if message.tool_calls else str(message.text)
    reported = message.usage_metadata
    usage = _estimate_usage(prompt, text)
    if reported and reported["input_tokens"]:
        usage = Usage(calls=1, input_tokens=reported["input_tokens"], output_tokens=reported["output_tokens"])
    reason = message.response_metadata.get("finish_reason") or message.response_metadata.get("stop_reason")
    if reason == "error":
        raise ModelAPIError("the provider broke off its reply")
    if message.additional_kwargs.get("refusal") or reason in ("content_filter", "refusal"):
        return ModelCompletion("", usage, "refused")
    return ModelCompletion(text, usage, "cut_off" if reason in ("length", "max_tokens") else "whole")


def _estimate_usage(prompt: ChatPrompt, reply: str) -> Usage:
    sent = len(prompt.system) + len(prompt.user) + len(json.dumps(prompt.reply_schema))
    return Usage(calls=1, input_tokens=sent // CHARS_PER_TOKEN, output_tokens=len(reply) // CHARS_PER_TOKEN)
