"""One model: sends a prompt in the richest form that it takes, and remembers which form that is."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai.chat_models.base import BaseChatOpenAI
from openai import ContentFilterFinishReasonError, LengthFinishReasonError

from asusual.core.errors import ModelError
from asusual.core.meter import Usage, notice
from asusual.core.settings import Settings
from asusual.tools.chat.connect import connect
from asusual.tools.chat.errors import NoAnswer, TooLong
from asusual.tools.chat.failures import Failure, failure_of
from asusual.tools.chat.preview import Prompt

Feature = Literal["temperature", "images", "system", "schema", "json"]

CHARS_A_TOKEN = 4  # for servers that report no usage; a tokeniser would have to be downloaded
LONGEST_RETRY_AFTER_S = 120  # the OpenAI SDK's own limit

_NAMED_IN_ERROR: dict[Feature, re.Pattern[str]] = {
    "temperature": re.compile(r"temperature", re.I),
    "images": re.compile(r"image|vision|multi-?modal", re.I),
    "system": re.compile(
        r"system.{0,12}(role|message|prompt|instruction)|role.{0,60}system|roles must alternate", re.I
    ),
    "schema": re.compile(r"schema|response.format|grammar|structured", re.I),
    "json": re.compile(r"response.format|json.(object|mode)", re.I),
}


@dataclass(frozen=True)
class Said:
    text: str
    usage: Usage
    ending: Literal["whole", "cut_off", "refused"] = "whole"


class Wire:
    def __init__(self, source: BaseChatModel | str, address: str | None, settings: Settings) -> None:
        self._named = isinstance(source, str)
        self._model: BaseChatModel
        self.close: Callable[[], Awaitable[None]] | None = None
        if isinstance(source, str):
            self._model, self.close = connect(source, address or "", settings)
        else:
            self._model = source
        self._openai = isinstance(self._model, BaseChatOpenAI)
        # A model object keeps its owner's temperature, and JSON mode is OpenAI's.
        self._without: set[Feature] = set() if self._named else {"temperature"}
        if not self._openai:
            self._without.add("json")
        self._patience = (settings.model_timeout + LONGEST_RETRY_AFTER_S * self._named) * (settings.model_retries + 1)
        self._reached = False
        self.needs_schema_in_words = False
        """Set for a server that takes a schema without complaint and then ignores it."""

    async def send(self, prompt: Prompt, name: str, *, strict: bool) -> Said:
        without = set(self._without)
        while True:
            try:
                async with asyncio.timeout(self._patience):
                    said = await self._call(prompt, name, strict, without)
            except Exception as error:  # each provider raises types of its own
                failure = failure_of(error)
                feature = _to_give_up(failure, prompt, without)
                if feature is None:
                    raise self._explained(failure, prompt) from None
                without.add(feature)
                continue
            self._reached = True
            # Only a success shows that the feature was at fault, and a host's own schema says nothing of ours.
            if strict:
                self._without |= without
            if prompt.image and "images" in without:
                notice(f"The model {prompt.model} takes no images, so it saw the pages' text only.")
            return said

    async def _call(self, prompt: Prompt, name: str, strict: bool, without: set[Feature]) -> Said:
        messages = _messages(prompt, without, self.needs_schema_in_words or "schema" in without)
        # `nostream` keeps the JSON out of the chat that LangGraph streams to a user.
        config = RunnableConfig(run_name=name, tags=["nostream"], metadata={"asusual_role": prompt.role})
        options: dict[str, Any] = {} if "temperature" in without else {"temperature": 0}
        if "schema" not in without and not self._openai:
            shaped = self._model.with_structured_output({"title": name, **prompt.reply_schema}, include_raw=True)
            both: Any = await shaped.ainvoke(messages, config)
            return _said(both["raw"], prompt)
        if "schema" not in without:
            schema = {"name": name, "schema": prompt.reply_schema, "strict": strict}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json" not in without:
            options["response_format"] = {"type": "json_object"}
        try:
            return _said(await self._model.ainvoke(messages, config, **options), prompt)
        except LengthFinishReasonError as error:
            used = error.completion.usage
            usage = used and Usage(calls=1, input_tokens=used.prompt_tokens, output_tokens=used.completion_tokens)
            return Said("", usage or _estimated(prompt, ""), "cut_off")
        except ContentFilterFinishReasonError:
            return Said("", _estimated(prompt, ""), "refused")

    def _explained(self, failure: Failure, prompt: Prompt) -> Exception:
        model = f"{prompt.model}{f' at {prompt.address}' if prompt.address else ''}"
        detail = failure.detail
        secret = getattr(self._model, "openai_api_key", None)
        if hasattr(secret, "get_secret_value") and secret and secret.get_secret_value() != "none":
            detail = detail.replace(secret.get_secret_value(), "***")

        def fatal(what: str, setting: str, otherwise: str) -> ModelError:
            return ModelError(f"The model {model} {what} ({detail}). Check {setting if self._named else otherwise}.")

        match failure.cause:
            case "key":
                return fatal("refused the key", "OPENAI_API_KEY", "its key")
            case "quota":
                return fatal("has no credit left", "the account of OPENAI_API_KEY", "its account")
            case "name":
                return fatal("was not found", "ASUSUAL_MODEL, and OPENAI_BASE_URL (most end in /v1)", "its name")
            case "unreachable" if not self._reached:
                return fatal("cannot be reached", "OPENAI_BASE_URL, and that the server is running", "its address")
            case "too_long":
                return TooLong("the prompt is too long for its context")
            case "timeout":
                return NoAnswer("it timed out")
            case _:
                return NoAnswer(f"it failed: {detail}")


def _to_give_up(failure: Failure, prompt: Prompt, without: set[Feature]) -> Feature | None:
    """The feature to try without: the one that the error names or, for a bare rejection, the reply format."""
    if failure.cause not in ("rejected", "busy", "garbled"):
        return None
    in_use = [
        feature for feature in _NAMED_IN_ERROR if feature not in without and (feature != "images" or prompt.image)
    ]
    named = [feature for feature in in_use if _NAMED_IN_ERROR[feature].search(failure.detail)]
    formats = [feature for feature in in_use if feature in ("schema", "json") and failure.cause == "rejected"]
    return next(iter(named + formats), None)


def _messages(prompt: Prompt, without: set[Feature], schema_in_words: bool) -> list[BaseMessage]:
    system, user = prompt.system, prompt.user
    if schema_in_words:
        system += f"\n\nReply with one JSON object that is valid under this schema:\n{json.dumps(prompt.reply_schema)}"
    if "system" in without:
        user = f"{system}\n\n{user}"
    asked = HumanMessage(user)
    if prompt.image and "images" not in without:
        picture = {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{prompt.image}"}}
        asked = HumanMessage([{"type": "text", "text": user}, picture])
    return [asked] if "system" in without else [SystemMessage(system), asked]


def _said(message: AIMessage, prompt: Prompt) -> Said:
    text = json.dumps(message.tool_calls[0]["args"]) if message.tool_calls else str(message.text)
    used = message.usage_metadata
    usage = _estimated(prompt, text)
    if used and used["input_tokens"]:
        usage = Usage(calls=1, input_tokens=used["input_tokens"], output_tokens=used["output_tokens"])
    reason = message.response_metadata.get("finish_reason") or message.response_metadata.get("stop_reason")
    if message.additional_kwargs.get("refusal") or reason in ("content_filter", "refusal"):
        return Said("", usage, "refused")
    return Said(text, usage, "cut_off" if reason in ("length", "max_tokens") else "whole")


def _estimated(prompt: Prompt, reply: str) -> Usage:
    sent = len(prompt.system) + len(prompt.user) + len(json.dumps(prompt.reply_schema))
    return Usage(calls=1, input_tokens=sent // CHARS_A_TOKEN, output_tokens=len(reply) // CHARS_A_TOKEN)
