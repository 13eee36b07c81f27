"""Routes that preview and forget parts of the history, and that exclude sites from later imports."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from asusual.core.errors import AsusualError, InputError
from asusual.core.history import Forgotten
from asusual.core.web.sites import site_of
from asusual.memory.forgetting.selection import suggest_sites
from asusual.presentation.memory import format_exclusion_scope, format_forgotten
from asusual.ui.forms import FormResponse
from asusual.ui.state import UserStateDep
from asusual.user_memory import Memory

MAX_SITES_SUGGESTED = 500

router = APIRouter()


class ForgetQuery(BaseModel):
    """What to forget.

    Unlike the Python API, the UI matches a site or text exactly by default, and offers the wider match separately.
    """

    site: str = ""
    matching: str = ""
    first_day: str = ""
    last_day: str = ""
    id: str = ""
    """The id of an event, episode, document or import."""
    everything: bool = False
    wider: bool = False
    """Also match the site's subdomains, and longer words that contain the text."""
    keep: str = ""
    """Sites to leave alone, separated by spaces."""
    searches: bool = False
    """Also forget the searches that led to the selected pages."""
    asked: bool = False
    """Set by the submit button. It makes `query_params` non-empty, so that an empty form gets an error."""

    @property
    def query_params(self) -> dict[str, object]:
        return self.model_dump(exclude_defaults=True)

    def link(self, **changes: object) -> str:
        """Returns a link to the preview of this query with some fields changed."""
        return f"#/history/forget?{urlencode(self.model_copy(update=changes).query_params)}"

    def forget(self, memory: Memory, *, dry_run: bool, exclude: bool = False) -> Forgotten:
        first, last = _parse_day(self.first_day), _parse_day(self.last_day)
        if first and last and last < first:
            raise InputError("The last day is before the first. Swap them.")
        return memory.forget(
            self.site.strip() or None,
            last + timedelta(days=1) if last else None,
            self.matching.strip() or None,
            self.everything,
            after=first,
            ids=[self.id] if self.id else None,
            subdomains=self.wider,
            whole_words=not self.wider,
            keep_sites=self.keep.split(),
            with_searches=self.searches,
            exclude=exclude,
            dry_run=dry_run,
        )


class ForgetForm(ForgetQuery):
    exclude: bool = False


class SiteForm(BaseModel):
    site: str


@router.get("/view/history/forget")
def forget_view(user_state: UserStateDep, query: Annotated[ForgetQuery, Query()]) -> HTMLResponse:
    """Shows the form and, if there is a query, a dry run of it."""
    memory = user_state.memory
    sites = memory.sites()
    selected = None
    wider_matches: dict[str, int] = {}
    error = None
    if query.query_params:
        try:
            selected = query.forget(memory, dry_run=True)
            wider_matches = _wider_matches(memory, query, selected)
        except AsusualError as query_error:
            error = str(query_error)
    has_matches = selected is not None and (selected.events or wider_matches)
    suggested = [] if has_matches else suggest_sites(query.site, list(sites))
    return user_state.render(
        "forget",
        query=query,
        selected=selected,
        amounts=format_forgotten(selected) if selected else "",
        wider_matches=wider_matches,
        error=error,
        sites=list(sites)[:MAX_SITES_SUGGESTED],
        suggested={site: sites[site] for site in suggested},
        excluded=[(exclusion.site, format_exclusion_scope(exclusion)) for exclusion in memory.excluded_sites()],
    )


@router.post("/do/forget")
def forget(user_state: UserStateDep, form: ForgetForm) -> FormResponse:
    if form.everything and any(entry.activity for entry in user_state.imports.entries):
        raise InputError("An import is still going, so nothing was forgotten. Stop it first.")
    forgotten = form.forget(user_state.memory, dry_run=False, exclude=form.exclude)
    user_state.runs.drop_screenshots()
    user_state.imports.drop_ended()
    message = "Forgot everything." if form.everything else f"Forgot {format_forgotten(forgotten) or 'nothing'}."
    if form.exclude:
        message += " Later imports will leave the site out."
    return FormResponse(redirect="/history/forget", message=message)


@router.post("/do/sites/exclude")
def exclude_site(user_state: UserStateDep, form: SiteForm) -> FormResponse:
    user_state.memory.exclude_site(form.site)
    return FormResponse(message=f"Later imports will leave out {site_of(form.site)}. What is remembered of it stays.")


@router.post("/do/sites/include")
def include_site(user_state: UserStateDep, form: SiteForm) -> FormResponse:
    user_state.memory.include_site(form.site)
    return FormResponse(message=f"Later imports will take {form.site} in again.")


def _parse_day(text: str) -> date | None:
    """Parses an ISO date, or returns None for an empty field."""
    if not text.strip():
        return None
    with suppress(ValueError):
        day = date.fromisoformat(text.strip())
        if day not in (date.min, date.max):  # These overflow when a day or a time zone's offset is applied.
            return day
    raise InputError(f"“{text}” is not a date. Write it as 2025-03-31.")


def _wider_matches(memory: Memory, query: ForgetQuery, selected: Forgotten) -> dict[str, int]:
    """Returns the subdomains and longer words that `wider` would add, each with its number of events."""
    if query.wider or not (query.site.strip() or query.matching.strip()):
        return {}
    exact = selected.preview
    wide = query.model_copy(update={"wider": True}).forget(memory, dry_run=True).preview
    sites = {site: count for site, count in wide.sites.items() if query.site and count > exact.sites.get(site, 0)}
    return sites | {word: count for word, count in wide.words.items() if word not in exact.words}
