"""What a provider's error means for us. Servers agree on status codes far more than on anything else."""

import re
from dataclasses import dataclass
from typing import Literal

from langchain_core import exceptions as lc

Cause = Literal["key", "quota", "name", "unreachable", "too_long", "rejected", "busy", "timeout", "garbled"]

DETAIL_CHARS = 200

_TOO_LONG = re.compile(
    r"context.{0,3}(length|size|window)|maximum (model|context)|(prompt|input) is too long|too many tokens", re.I
)
_NO_SUCH_MODEL = re.compile(
    r"model.{0,80}(not found|does not exist)|(invalid|unknown|not a valid|no such) model|model_not_found", re.I
)
_NO_ROUTE = re.compile(r"no endpoints found that", re.I)  # OpenRouter's 404 for a feature that a model lacks
_STATUS_OF_TYPE = {
    lc.ModelAuthenticationError: 401,
    lc.ModelPermissionDeniedError: 403,
    lc.ModelNotFoundError: 404,
    lc.ModelInvalidRequestError: 400,
    lc.ModelRateLimitError: 429,
    lc.ModelAPIError: 500,
}


@dataclass(frozen=True)
class Failure:
    cause: Cause
    detail: str
    """The provider's own words, on one line."""


def failure_of(error: Exception) -> Failure:
    body = getattr(error, "body", None)
    said = body.get("message") if isinstance(body, dict) else None
    detail = " ".join(str(said or error).split())[:DETAIL_CHARS] or type(error).__name__
    return Failure(_cause(error), detail.rstrip("."))


def _cause(error: Exception) -> Cause:
    text = f"{error} {getattr(error, 'code', '')}"
    typed = next((status for kind, status in _STATUS_OF_TYPE.items() if isinstance(error, kind)), None)
    status = getattr(error, "status_code", None) or typed
    if isinstance(error, TimeoutError | lc.ModelTimeoutError) or status == 408:
        return "timeout"
    if isinstance(error, ConnectionError | lc.ModelConnectionError):
        return "unreachable"
    if status in (401, 403):
        return "key"
    if status == 402 or "insufficient_quota" in text:
        return "quota"
    if isinstance(error, lc.ContextOverflowError) or status == 413 or (status != 429 and _TOO_LONG.search(text)):
        return "too_long"
    if isinstance(error, NotImplementedError) or status in (415, 422, 501) or _NO_ROUTE.search(text):
        return "rejected"
    if status in (404, 405) or _NO_SUCH_MODEL.search(text):
        return "name"
    if status == 400:
        return "rejected"
    return "busy" if status else "garbled"
