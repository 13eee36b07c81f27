"""Forgetting: choosing what goes, checking the list, and the sites that are kept out of imports."""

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
from asusual.ui.state import FormResponse, UserStateDep
from asusual.user_memory import Memory

MAX_SITES_SUGGESTED = 500

router = APIRouter()


class ForgetQuery(BaseModel):
    """Unlike the library, the page starts with the narrow reading of a site or a text, and offers the wider one."""

    site: str = ""
    matching: str = ""
    first_day: str = ""
    last_day: str = ""
    id: str = ""
    everything: bool = False
    wider: bool = False
    """With the site's subdomains, and the longer words that hold the text."""
    keep: str = ""
    """Sites to leave alone, separated by spaces."""
    searches: bool = False
    asked: bool = False
    """The form was sent, so it is told if it is empty."""

    @property
    def query_params(self) -> dict[str, object]:
        return self.model_dump(exclude_defaults=True)

    def link(self, **changes: object) -> str:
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
def forget_view(desk: UserStateDep, conditions: Annotated[ForgetQuery, Query()]) -> HTMLResponse:
    sites, selected, left_alone, error = desk.memory.sites(), None, {}, None
    try:
        if conditions.query_params:
            selected = conditions.forget(desk.memory, dry_run=True)
            left_alone = _wider_matches(desk.memory, conditions, selected)
    except AsusualError as refusal:
        error = str(refusal)
    is_found = selected is not None and (selected.events or left_alone)
    return desk.render(
        "forget",
        conditions=conditions,
        selected=selected,
        amounts=format_forgotten(selected) if selected else "",
        left_alone=left_alone,
        error=error,
        sites=list(sites)[:MAX_SITES_SUGGESTED],
        suggested={} if is_found else {site: sites[site] for site in suggest_sites(conditions.site, list(sites))},
        excluded=[(each.site, format_exclusion_scope(each)) for each in desk.memory.excluded_sites()],
    )


@router.post("/do/forget")
def forget(desk: UserStateDep, confirmed: ForgetForm) -> FormResponse:
    if confirmed.everything and any(job.activity for job in desk.imports.all):
        raise InputError("An import is still going, so nothing was forgotten. Stop it first.")
    forgotten = confirmed.forget(desk.memory, dry_run=False, exclude=confirmed.exclude)
    desk.runs.drop_screenshots()
    desk.imports.drop_ended()
    said = "Forgot everything." if confirmed.everything else f"Forgot {format_forgotten(forgotten) or 'nothing'}."
    return FormResponse(go="/history/forget", say=said + " Later imports will leave the site out." * confirmed.exclude)


@router.post("/do/sites/exclude")
def exclude_site(desk: UserStateDep, named: SiteForm) -> FormResponse:
    desk.memory.exclude_site(named.site)
    return FormResponse(say=f"Later imports will leave out {site_of(named.site)}. What is remembered of it stays.")


@router.post("/do/sites/include")
def include_site(desk: UserStateDep, named: SiteForm) -> FormResponse:
    desk.memory.include_site(named.site)
    return FormResponse(say=f"Later imports will take {named.site} in again.")


def _parse_day(text: str) -> date | None:
    try:
        day = date.fromisoformat(text.strip()) if text.strip() else None
    except ValueError:
        day = date.max
    if day in (date.min, date.max):
        raise InputError(f"“{text}” is not a date. Write it as 2025-03-31.")
    return day


def _wider_matches(memory: Memory, conditions: ForgetQuery, selected: Forgotten) -> dict[str, int]:
    """The subdomains and longer words that the wider reading would add, with their numbers of entries."""
    if conditions.wider or not (conditions.site.strip() or conditions.matching.strip()):
        return {}
    narrow = selected.preview
    wide = conditions.model_copy(update={"wider": True}).forget(memory, dry_run=True).preview
    sites = {site: n for site, n in wide.sites.items() if conditions.site and n > narrow.sites.get(site, 0)}
    return sites | {word: n for word, n in wide.words.items() if word not in narrow.words}
