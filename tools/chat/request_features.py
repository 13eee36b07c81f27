"""The request features that some servers reject, and how to tell from an error which one to drop."""

import re
from typing import Literal

from asusual.tools.retries import ProviderFailure

RequestFeature = Literal["temperature", "reasoning_effort", "images", "system", "bounds", "schema", "json"]

RESPONSE_FORMATS: tuple[RequestFeature, ...] = ("bounds", "schema", "json")
"""The response formats, richest first: a schema with length limits, a schema without them, and JSON mode."""

_ERROR_PATTERNS: dict[RequestFeature, re.Pattern[str]] = {
    "temperature": re.compile(r"temperature", re.I),
    "reasoning_effort": re.compile(r"reasoning|thinking", re.I),
    "images": re.compile(r"image|vision|multi-?modal", re.I),
    "system": re.compile(
        r"system.{0,12}(role|message|prompt|instruction)|role.{0,60}system|roles must alternate", re.I
    ),
    "bounds": re.compile(r"(max|min).?(items|length)|(maxi|mini)mum|too many states|too complex", re.I),
    "schema": re.compile(r"schema|response.format|grammar|structured", re.I),
    "json": re.compile(r"response.format|json.(object|mode)", re.I),
}


def find_rejected_feature(failure: ProviderFailure, without: set[RequestFeature]) -> RequestFeature | None:
    """Returns the first feature that the error message mentions and that is not already in `without`."""
    if failure.cause not in ("rejected", "busy", "garbled"):
        return None
    mentioned = (feature for feature, pattern in _ERROR_PATTERNS.items() if pattern.search(failure.detail))
    return next((feature for feature in mentioned if _is_used(feature, without)), None)


def richest_response_format(without: set[RequestFeature]) -> RequestFeature | None:
    return next((feature for feature in RESPONSE_FORMATS if _is_used(feature, without)), None)


def _is_used(feature: RequestFeature, without: set[RequestFeature]) -> bool:
    return feature not in without and not (feature == "bounds" and "schema" in without)
