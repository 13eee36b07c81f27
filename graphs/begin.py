"""The first node: checks the input and starts a run afresh, also on a thread that has had others."""

import ipaddress
from datetime import UTC, datetime
from urllib.parse import urlsplit

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from pydantic import TypeAdapter, ValidationError

from asusual.core.constraints import Constraint, Intent, Request, Turn
from asusual.core.errors import InputError
from asusual.core.execution import HostTool, Job
from asusual.core.results import RunResult
from asusual.core.sites import on_site, site_of
from asusual.graphs.identity import check_owner, new_run_id, user_of
from asusual.graphs.node import options_in
from asusual.graphs.runtime import Runtime
from asusual.graphs.state import Books, Json, Run

LONGEST_REQUEST = 10_000  # characters; far above a typed request, far below a pasted file
_ONE_RUN_INPUTS = ("request", "start_url", "now", "constraints", "output_schema", "review")


def turn_of(result: RunResult) -> Turn:
    return Turn(
        request=result.request,
        intent=result.intent or Intent(),
        constraints=result.constraints,
        final_url=result.final_url,
        answer=result.answer,
    )


def begin(runtime: Runtime, state: Json, config: RunnableConfig) -> Json:
    options = options_in(config)
    check_owner(state, config)
    user = user_of(state, config)
    earlier = state.get("result") if state.get("owner") == user else None
    request = Request(
        text=_text(state),
        now=_now(runtime, state.get("now")),
        start_url=_start_url(runtime, state.get("start_url")),
        previous=options.previous or (turn_of(RunResult.model_validate(earlier)) if earlier else None),
    )
    job = Job(
        request=request,
        intent=Intent(),
        constraints=[],
        tools=[
            HostTool(
                name=name,
                description=tool.description,
                parameters=tool.args,
                read_only=bool((tool.metadata or {}).get("read_only")),
            )
            for name, tool in runtime.tools.items()
        ],
        secrets=sorted({f"{{{{{name}}}}}" for secrets in options.secrets.values() for name in secrets}),
        files=[file.name for file in options.files],
        output_schema=state.get("output_schema"),
    )
    books = Books(
        started=datetime.now(UTC),
        zone=getattr(request.now.tzinfo, "key", None),
        thread_id=options.thread_id,
        given=_given(state.get("constraints") or []),
        to_review=bool(state.get("review")),
    )
    run = Run(run_id=options.run_id or new_run_id(config), owner=user, job=job, books=books)
    return {**run.model_dump(mode="json"), **dict.fromkeys(_ONE_RUN_INPUTS)}


def _text(state: Json) -> str:
    said = [message.text for message in state.get("messages", [])[-1:] if isinstance(message, HumanMessage)]
    text = state.get("request") or "".join(said)
    if not isinstance(text, str) or not text.strip():
        raise InputError("The request is empty. Say what you want done.")
    if len(text) > LONGEST_REQUEST:
        raise InputError(f"The request has {len(text):,} characters. Keep it under {LONGEST_REQUEST:,}.")
    return text.strip()


def _now(runtime: Runtime, given: object) -> datetime:
    if not given:
        return datetime.now(runtime.settings.zone)
    try:
        now = TypeAdapter(datetime).validate_python(given)
    except ValidationError:
        raise InputError(f"`now` is {given!r}, which is not a time. Write it like 2026-03-01T09:00+01:00.") from None
    return now if now.tzinfo else now.replace(tzinfo=runtime.settings.zone)


def _start_url(runtime: Runtime, given: str | None) -> str | None:
    if not given or not (url := given.strip()):
        return None
    if "://" not in url and site_of(url):
        url = f"{'http' if _is_local(urlsplit(f'//{url}').hostname or '') else 'https'}://{url}"
    if not url.lower().startswith(("http://", "https://")) or not site_of(url) or " " in url.split("/")[2]:
        raise InputError(f"The start URL {given!r} is not a web address. Write it like https://shop.example.")
    allowed = runtime.settings.allowed_sites
    if allowed is not None and not on_site(url, allowed):
        raise InputError(f"The start URL's site, {site_of(url)}, is not allowed. Add it to ASUSUAL_ALLOWED_SITES.")
    return url


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return host == "localhost"


def _given(constraints: object) -> list[Constraint]:
    try:
        given = TypeAdapter(list[Constraint]).validate_python(constraints)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"A constraint cannot be used: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    return [c.model_copy(update={"id": c.id or f"given-{number}"}) for number, c in enumerate(given, 1)]
