"""Validates and normalises a run's input. Each function raises `InputError` with a message for the user."""

from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError, format_validation_error
from asusual.core.settings import Settings
from asusual.core.web.sites import is_on_sites, site_of, with_scheme

MAX_REQUEST_CHARS = 10_000  # far above a typed request, far below a pasted file


def validate_request(text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError("The request is empty. Say what you want done.")
    if len(text) > MAX_REQUEST_CHARS:
        raise InputError(f"The request has {len(text):,} characters. Keep it under {MAX_REQUEST_CHARS:,}.")
    return text.strip()


def validate_now(settings: Settings, given: object) -> datetime:
    """Returns the given time, or the present. A time without an offset is taken to be in the user's zone."""
    if not given:
        return datetime.now(settings.zone)
    try:
        now = TypeAdapter(datetime).validate_python(given)
    except ValidationError:
        raise InputError(f"“now” is {given!r}, which is not a time. Write it like 2026-03-01T09:00+01:00.") from None
    return now if now.tzinfo else now.replace(tzinfo=settings.zone)


def validate_start_url(settings: Settings, given: str | None) -> str | None:
    """Returns the URL with a scheme, or None if it is blank. Its site must be an allowed one."""
    if not given or not (url := given.strip()):
        return None
    if site_of(url):
        url = with_scheme(url)
    if not url.lower().startswith(("http://", "https://")) or not site_of(url) or " " in url.split("/")[2]:
        raise InputError(f"The start URL {given!r} is not a web address. Write it like https://shop.example.")
    allowed = settings.allowed_sites
    if allowed is not None and not is_on_sites(url, allowed):
        raise InputError(f"The start URL's site, {site_of(url)}, is not allowed. Add it to ASUSUAL_ALLOWED_SITES.")
    return url


def validate_constraints(constraints: object) -> list[Constraint]:
    """Parses the caller's constraints, and gives an id to each that lacks one."""
    try:
        parsed = TypeAdapter(list[Constraint]).validate_python(constraints)
    except ValidationError as error:
        raise InputError(f"A constraint cannot be used: {format_validation_error(error)}.") from None
    return [
        constraint.model_copy(update={"id": constraint.id or f"given-{number}"})
        for number, constraint in enumerate(parsed, 1)
    ]
