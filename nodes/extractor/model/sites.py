"""The sites and the starting address of a model's reading, as far as the request and the history vouch for them."""

import re
from collections.abc import Sequence
from urllib.parse import unquote_plus, urlsplit

from asusual.core.constraints import Constraint, Evidence, Request
from asusual.core.habits import Habit, SiteNotes
from asusual.core.text.matching import split_words
from asusual.core.web.sites import is_on_sites, site_of, with_scheme
from asusual.nodes.common.disabled_habits import repeats_disabled_habit
from asusual.nodes.extractor.model.prompt import ExtractorPrompt, has_history
from asusual.nodes.extractor.offline.site_and_page import constraint_from_lead
from asusual.nodes.parsing.site_names import find_avoided_sites

MAX_SITE_EVIDENCE_EVENTS = 4
MAX_SITE_NAME_WORDS = 3  # in words
_PUBLIC_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?!(?:local|localhost|internal|lan|home|corp|arpa)$)[a-z]{2,}")


def find_site_notes(site: str | None, evidence: Evidence) -> SiteNotes | None:
    return next((notes for notes in (*evidence.sites, *evidence.other_sites) if notes.site == site), None)


def ground_sites(hosts: Sequence[str], page: Constraint | None, prompt: ExtractorPrompt) -> list[Constraint]:
    """The site of the page to go back to, or of the start address, or else those of `hosts` that have grounds."""
    request = prompt.request
    if page and (host := site_of(str(page.value))):
        return [page.model_copy(update={"kind": "site", "key": "site", "value": host, "title": None})]
    found = [each for host in dict.fromkeys(map(site_of, hosts)) if host and (each := ground_site(host, prompt))]
    if start := site_of(request.start_url or ""):
        return [_stated_site(start), *(each for each in found if each.source == "request" and each.value != start)]
    chosen_before = {habit.value for habit in prompt.evidence.habits if habit.kind == "site" and habit.source == "user"}
    edits = [constraint_from_lead(lead) for lead in prompt.evidence.leads[:1] if lead.site in chosen_before]
    return edits if edits and all(each.source == "history" for each in found) else found


def ground_start_url(given: str, sites: Sequence[str], evidence: Evidence) -> str | None:
    """An address on a settled site, or else on a public one. Trails show no scheme, so the site's notes give it."""
    given = given.strip()
    if given.startswith("/") and sites:
        given = sites[0] + given
    try:
        parts = urlsplit(with_scheme(given))
    except ValueError:
        return None
    site = site_of(given)
    if site is None or parts.scheme not in ("http", "https") or "@" in parts.netloc:
        return None
    if site in sites:
        if notes := find_site_notes(site, evidence):
            home = urlsplit(notes.home_url)
            parts = parts._replace(scheme=home.scheme, netloc=home.netloc)
        return parts._replace(query=_strip_habit_params(parts.query, site, evidence.habits)).geturl()
    is_refused = is_on_sites(site, evidence.avoided_sites) or repeats_disabled_habit(
        _inferred_site(site, []), evidence.habits
    )
    if sites or is_refused or not _PUBLIC_HOST.fullmatch(site):
        return None
    # Text in the history could talk a model into carrying some of it away in an address.
    return f"https://{parts.netloc}/" if has_history(evidence) else parts.geturl()


def _strip_habit_params(query: str, site: str, habits: Sequence[Habit]) -> str:
    """A habit is applied only as a constraint, where the request and the user's edits can overrule it."""
    habitual = {f"{habit.via.param}={habit.via.raw}" for habit in habits if habit.site == site and habit.via}
    return "&".join(pair for pair in query.split("&") if unquote_plus(pair) not in habitual)


def _stated_site(host: str) -> Constraint:
    return Constraint(kind="site", key="site", value=host, source="request", why="you said so")


def _inferred_site(host: str, event_ids: list[str]) -> Constraint:
    count = max(len(event_ids), 1)
    grounds = {"evidence": event_ids[-MAX_SITE_EVIDENCE_EVENTS:], "confidence": round(count / (count + 1), 2)}
    return _stated_site(host).model_copy(
        update=grounds | {"source": "history", "why": "where you do this sort of thing"}
    )


def ground_site(host: str, prompt: ExtractorPrompt) -> Constraint | None:
    """None for a site that is only the model's own idea, or that the request rules out."""
    request, evidence = prompt.request, prompt.evidence
    if is_on_sites(host, [*evidence.avoided_sites, *find_avoided_sites(request.text)]):
        return None
    if _is_named(host, request):
        return _stated_site(host)
    earlier = request.previous.constraints if request.previous else []
    if same := next((each for each in earlier if each.kind == "site" and host in each.texts), None):
        return same.model_copy(update={"op": "eq", "value": host, "answered": False})
    ids = [event.id for events in prompt.lines.values() for event in events if event.site == host]
    if not ids and not find_site_notes(host, evidence):
        return None
    site = _inferred_site(host, ids)
    return None if repeats_disabled_habit(site, evidence.habits) else site


def _is_named(host: str, request: Request) -> bool:
    labels = host.partition(":")[0].replace("-", "").split(".")[:-1]
    name, said = max(labels, key=len, default=""), split_words(request.text)
    runs = {"".join(said[at : at + n]) for at in range(len(said)) for n in range(1, MAX_SITE_NAME_WORDS + 1)}
    return host in request.text.lower() or (name in runs and not name.isdigit())
