"""One model: sends a prompt in the richest form that it takes, and remembers which form that is."""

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
from asusual.tools.chat.dry_run import ChatPrompt
from asusual.tools.chat.errors import ModelTimedOut, NoModelAnswer, PromptModerated, PromptTooLong
from asusual.tools.chat.openai_model import create_openai_model, find_proxy_variables
from asusual.tools.chat.provider_failures import ProviderFailure, classify_provider_error
from asusual.tools.chat.request_features import (
    RESPONSE_FORMATS,
    RequestFeature,
    find_rejected_feature,
    richest_response_format,
)
from asusual.tools.chat.retries import Backoff
from asusual.tools.chat.structured_output import without_bounds

CHARS_PER_TOKEN = 4  # for servers that report no usage; a tokeniser would have to be downloaded
MAX_DETAIL_CHARS = 300


@dataclass(frozen=True)
class ModelCompletion:
    text: str
    usage: Usage
    finish_reason: Literal["whole", "cut_off", "refused"] = "whole"


class ChatClient:
    def __init__(self, source: BaseChatModel | str, address: str | None, settings: Settings) -> None:
        self._named = isinstance(source, str)
        self._model: BaseChatModel
        self.close: Callable[[], Awaitable[None]] | None = None
        if isinstance(source, str):
            self._model, self.close = create_openai_model(source, address or "", settings)
        else:
            self._model = source
        self._openai = isinstance(self._model, BaseChatOpenAI)
        self._settings = settings
        # A model object keeps its owner's options and retries, and JSON mode is OpenAI's.
        options: dict[RequestFeature, object] = {
            "temperature": settings.model_temperature,
            "reasoning_effort": settings.model_reasoning_effort,
        }
        self._options = {name: value for name, value in options.items() if self._named and value is not None}
        if settings.model_temperature == "none":
            self._options.pop("temperature", None)
        self._retries = Backoff(settings.model_retries if self._named else 0)
        self._without: set[RequestFeature] = options.keys() - self._options.keys()
        if not self._openai:
            self._without.add("json")
        # By the reply's name: a server that refuses one role's schema may take another's.
        self._formats_refused: dict[str, set[RequestFeature]] = {}
        self._reached = False
        self.needs_schema_in_prompt = False
        """Set for a server that takes a schema without complaint and then ignores it."""

    def deadline(self) -> float:
        """For a call that starts now. The client's own time-out is for each read, which a trickle never trips."""
        return time.monotonic() + self._settings.model_timeout

    async def send(self, prompt: ChatPrompt, name: str, *, strict: bool, deadline: float) -> ModelCompletion:
        if refusal := self._retries.active_rate_limit(deadline):
            raise self._explained(refusal, prompt)
        unused: set[RequestFeature] = set() if prompt.images else {"images"}
        if not strict or without_bounds(prompt.reply_schema) == prompt.reply_schema:
            unused.add("bounds")
        without = self._without | self._formats_refused.get(name, set()) | unused
        retried, rejected = 0, False
        while True:
            try:
                async with asyncio.timeout(deadline - time.monotonic()):
                    said = await self._call(prompt, name, strict, without)
                break
            except Exception as error:  # each provider raises types of its own
                failure = classify_provider_error(error)
            if feature := find_rejected_feature(failure, without):
                without.add(feature)
            elif failure.cause == "rejected" and not rejected:
                rejected = True  # it may be a stray one, so the same request is sent once more
            elif failure.cause == "rejected" and (feature := richest_response_format(without)):
                without.add(feature)
            elif await self._retries.wait(failure, retried, deadline):
                retried += 1
            else:
                raise self._explained(failure, prompt)
        self._retries.reset()
        self._reached = True
        # Only a success shows that the feature was at fault, and a host's own schema says nothing of the next one.
        if strict:
            self._without |= without - unused - set(RESPONSE_FORMATS)
            self._formats_refused[name] = without & set(RESPONSE_FORMATS)
        if prompt.images and "images" in without:
            add_notice(f"The model {prompt.model} takes no images, so it saw the pages' text only.")
        for option in sorted(without & self._options.keys()):
            if f"model_{option}" in self._settings.model_fields_set:
                add_notice(f"The model {prompt.model} refused the {option} that is set, so its own was used.")
        return said

    async def _call(self, prompt: ChatPrompt, name: str, strict: bool, without: set[RequestFeature]) -> ModelCompletion:
        messages = _build_messages(prompt, without, self.needs_schema_in_prompt or "schema" in without)
        # `nostream` keeps the JSON out of the chat that LangGraph streams to a user.
        config = RunnableConfig(run_name=name, tags=["nostream"], metadata={"asusual_role": prompt.role})
        options: dict[str, Any] = {option: value for option, value in self._options.items() if option not in without}
        shape = without_bounds(prompt.reply_schema) if strict and "bounds" in without else prompt.reply_schema
        if "schema" not in without and not self._openai:
            shaped = self._model.with_structured_output({"title": name, **shape}, include_raw=True)
            both: Any = await shaped.ainvoke(messages, config)
            return _completion_from(both["raw"], prompt)
        if "schema" not in without:
            schema = {"name": name, "schema": shape, "strict": strict}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json" not in without:
            options["response_format"] = {"type": "json_object"}
        try:
            return _completion_from(await self._model.ainvoke(messages, config, **options), prompt)
        except LengthFinishReasonError as error:
            used = error.completion.usage
            usage = used and Usage(calls=1, input_tokens=used.prompt_tokens, output_tokens=used.completion_tokens)
            return ModelCompletion("", usage or _estimate_usage(prompt, ""), "cut_off")
        except ContentFilterFinishReasonError:
            return ModelCompletion("", _estimate_usage(prompt, ""), "refused")

    def _explained(self, failure: ProviderFailure, prompt: ChatPrompt) -> Exception:
        model = f"{prompt.model}{f' at {prompt.address}' if prompt.address else ''}"
        detail = failure.detail
        secret = getattr(self._model, "openai_api_key", None)
        if hasattr(secret, "get_secret_value") and secret and secret.get_secret_value() != "none":
            detail = detail.replace(secret.get_secret_value(), "***")
        detail = truncate_line(detail, MAX_DETAIL_CHARS)

        def fatal(what: str, setting: str, otherwise: str) -> ModelError:
            return ModelError(f"The model {model} {what} ({detail}). Check {setting if self._named else otherwise}.")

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
            case "unreachable" if not self._reached:
                settings = ", ".join(["OPENAI_BASE_URL", *find_proxy_variables()])
                return fatal("cannot be reached", f"{settings}, and that the server is running", "its address")
            case "unreachable":
                return NoModelAnswer(f"it can no longer be reached ({detail})")
            case "moderation":
                return PromptModerated(f"its provider's moderation refused the prompt ({detail})")
            case "too_long":
                return PromptTooLong(f"the prompt is too long for it ({detail})")
            case "rate":
                asked = f", and was told to wait {failure.retry_after:.0f} s" if (failure.retry_after or 0) >= 1 else ""
                return NoModelAnswer(f"it is over its rate limit{asked} ({detail})")
            case "timeout":
                return ModelTimedOut(f"it timed out (ASUSUAL_MODEL_TIMEOUT is {self._settings.model_timeout:g} s)")
            case _:
                return NoModelAnswer(f"it failed: {detail}")


def _build_messages(prompt: ChatPrompt, without: set[RequestFeature], schema_in_words: bool) -> list[BaseMessage]:
    system, user = prompt.system, prompt.user
    if schema_in_words:
        system += f"\n\nReply with one JSON object that is valid under this schema:\n{json.dumps(prompt.reply_schema)}"
    if "system" in without:
        user = f"{system}\n\n{user}"
    asked = HumanMessage(user)
    if prompt.images and "images" not in without:
        pictures = [{"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{it}"}} for it in prompt.images]
        asked = HumanMessage([{"type": "text", "text": user}, *pictures])
    return [asked] if "system" in without else [SystemMessage(system), asked]


def _completion_from(message: AIMessage, prompt: ChatPrompt) -> ModelCompletion:
    text = json.dumps(message.tool_calls[0]["args"]) if message.tool_calls else str(message.text)
    used = message.usage_metadata
    usage = _estimate_usage(prompt, text)
    if used and used["input_tokens"]:
        usage = Usage(calls=1, input_tokens=used["input_tokens"], output_tokens=used["output_tokens"])
    reason = message.response_metadata.get("finish_reason") or message.response_metadata.get("stop_reason")
    if reason == "error":
        raise ModelAPIError("the provider broke off its reply")
    if message.additional_kwargs.get("refusal") or reason in ("content_filter", "refusal"):
        return ModelCompletion("", usage, "refused")
    return ModelCompletion(text, usage, "cut_off" if reason in ("length", "max_tokens") else "whole")


def _estimate_usage(prompt: ChatPrompt, reply: str) -> Usage:
    sent = len(prompt.system) + len(prompt.user) + len(json.dumps(prompt.reply_schema))
    return Usage(calls=1, input_tokens=sent // CHARS_PER_TOKEN, output_tokens=len(reply) // CHARS_PER_TOKEN)
