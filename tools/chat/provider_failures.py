"""Classifies a model provider's errors. Providers use status codes inconsistently, so the body is read too."""

import json
import re
from contextlib import suppress
from typing import Any

from langchain_core import exceptions as lc

from asusual.core.text.strings import collapse_whitespace
from asusual.tools.retries import ProviderFailure, ProviderFailureKind, parse_retry_after

# Some servers repeat the whole request in their error message.
MAX_MESSAGE_CHARS = 4000

_NO_CREDIT = re.compile(
    r"insufficient.(quota|credit|balance|funds)|credit balance|billing_(hard_limit|not_active)", re.I
)
_BAD_KEY = re.compile(r"api.key.{0,3}(not valid|invalid|expired)|(invalid|incorrect|a valid).api.key", re.I)
_MODERATION = re.compile(r"moderation|flagged|content.(filter|policy|management)|prohibited.content", re.I)
# Gemini suggests retrying in a few seconds even when the daily quota is used up or is zero.
_SPENT_QUOTA = re.compile(r"PerDay|\blimit: 0\b")
_DAILY = re.compile(r"per.day|daily", re.I)
_TOO_LONG = re.compile(
    r"context.{0,3}(length|size|window)|maximum (model|context|number of tokens)|(prompt|input) is too long"
    r"|too many tokens",
    re.I,
)
# A 429 for a single request that exceeds the per-minute token limit, so waiting does not help.
_EXCEEDS_TOKENS_PER_MINUTE = re.compile(r"request too large", re.I)
_NO_SUCH_MODEL = re.compile(
    r"model.{0,80}(not found|does not exist|decommissioned)|(invalid|unknown|not a valid|no such) model"
    r"|model_not_found",
    re.I,
)
_NO_ROUTE = re.compile(r"no endpoints found that", re.I)  # OpenRouter's 404 for a feature that a model lacks
# Captures the duration in "Please try again in 1m30.5s" or in Gemini's `"retryDelay": "20s"`.
_RETRY_DELAY = re.compile(
    r'(?:retryDelay": "|(?:retry|try again) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|h|m|s))+)', re.I
)
_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_STATUS_OF_TYPE = {
    lc.ModelAuthenticationError: 401,
    lc.ModelPermissionDeniedError: 403,
    lc.ModelNotFoundError: 404,
    lc.ModelInvalidRequestError: 400,
    lc.ModelRateLimitError: 429,
    lc.ModelAPIError: 500,
}


def classify_provider_error(error: Exception) -> ProviderFailure:
    """Returns the cause, message and requested wait of an exception that a model call raised."""
    layers = _nested_errors(_error_body(error))
    status = _status_of(error, layers)
    detail = _detail_of(error, layers, status)
    codes = [layer.get(field) for layer in layers for field in ("code", "type", "status", "details")]
    text = f"{detail} {json.dumps(codes, default=str)}"
    response = getattr(error, "response", None)
    wait = parse_retry_after(getattr(response, "headers", None) or {})
    if wait is None:
        wait = _parse_retry_delay(text)
    return ProviderFailure(_classify(error, status, text, wait), detail, wait)


def _status_of(error: Exception, layers: list[dict[str, Any]]) -> int | None:
    implied = next((status for kind, status in _STATUS_OF_TYPE.items() if isinstance(error, kind)), None)
    status = getattr(error, "status_code", None) or implied
    if layers and not status:
        # OpenRouter has already sent a 200 when the model fails, so the real status is in the body.
        code = layers[0].get("code")
        return code if isinstance(code, int) else 500
    return status


def _detail_of(error: Exception, layers: list[dict[str, Any]], status: int | None) -> str:
    if layers:
        detail = ": ".join(filter(None, map(_error_message, layers)))
    elif getattr(error, "response", None) is not None and not (status and getattr(error, "body", None) is None):
        detail = "" if status else "its reply is not a chat completion"
    else:
        detail = str(_root_cause(error)) or str(error) or type(error).__name__
    return collapse_whitespace(detail[:MAX_MESSAGE_CHARS]).rstrip(".") or f"HTTP {status}"


def _error_body(error: Exception) -> object:
    if (body := getattr(error, "body", None)) is not None:
        return body
    with suppress(AttributeError, ValueError, KeyError, TypeError):
        return error.response.json()["error"]  # type: ignore[attr-defined]
    return next((arg for arg in error.args if isinstance(arg, dict)), None)


def _nested_errors(body: object) -> list[dict[str, Any]]:
    """Returns the error object in the body, followed by any upstream provider's error that a router wrapped in it."""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            return _nested_errors(json.loads(body))
        # A gateway's HTML error page adds nothing to its status.
        return [{"message": body}] if body.strip() and not body.lstrip().startswith("<") else []
    # Gemini wraps its error in a list.
    if isinstance(body, list):
        return _nested_errors(body[0]) if body else []
    if not isinstance(body, dict):
        return []
    if body.get("error") and not body.get("message"):
        return _nested_errors(body["error"])
    metadata = body.get("metadata")
    return [body, *_nested_errors(metadata.get("raw") if isinstance(metadata, dict) else None)]


def _error_message(layer: dict[str, Any]) -> str:
    return str(layer.get("message") or layer.get("detail") or "")


def _root_cause(error: BaseException) -> BaseException:
    """Returns the innermost cause. The SDK's own message is "Connection error" for every network problem."""
    return _root_cause(error.__cause__) if error.__cause__ else error


def _parse_retry_delay(text: str) -> float | None:
    if not (match := _RETRY_DELAY.search(text)):
        return None
    parts = re.findall(r"([\d.]+) ?(ms|h|m|s)", match[1].lower())
    return sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in parts)


def _classify(error: Exception, status: int | None, text: str, wait: float | None) -> ProviderFailureKind:
    if isinstance(error, TimeoutError | lc.ModelTimeoutError):
        return "timeout"
    if isinstance(error, ConnectionError | lc.ModelConnectionError):
        return "unreachable"
    if status == 402 or _NO_CREDIT.search(text):
        return "credit"
    if status == 401 or _BAD_KEY.search(text):
        return "key"
    if status == 429:
        if _EXCEEDS_TOKENS_PER_MINUTE.search(text):
            return "too_long"
        return "quota" if _SPENT_QUOTA.search(text) or (wait is None and _DAILY.search(text)) else "rate"
    if status in (400, 403) and _MODERATION.search(text):
        return "moderation"
    if status == 403 or "FAILED_PRECONDITION" in text:
        return "access"
    if isinstance(error, lc.ContextOverflowError) or status == 413 or _TOO_LONG.search(text):
        return "too_long"
    if isinstance(error, NotImplementedError) or status in (415, 422, 501) or _NO_ROUTE.search(text):
        return "rejected"
    if status in (404, 405) or _NO_SUCH_MODEL.search(text):
        return "name"
    if status == 400:
        return "rejected"
    return "busy" if status else "garbled"
