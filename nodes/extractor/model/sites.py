"""Grounds the sites and the start URL that a model proposes in the request and the history."""

import re
from collections.abc import Sequence
from urllib.parse import unquote_plus, urlsplit

from asusual.core.constraints import Constraint, Evidence, Request
from asusual.core.habits import Habit, SiteNotes
from asusual.core.text.matching import split_words
from asusual.core.web.sites import is_on_sites, site_of, with_scheme
from asusual.nodes.common.disabled_habits import repeats_disabled_habit
from asusual.nodes.extractor.draft import constraint_from_lead
from asusual.nodes.extractor.model.grounding import contains_host
from asusual.nodes.extractor.model.prompt import ExtractorPrompt, has_history
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.site_names import MAX_SITE_NAME_WORDS, find_avoided_sites, sites_with_names

MAX_SITE_EVIDENCE_EVENTS = 4
# A domain name with no port, whose suffix is not one used on private networks. IP addresses do not match.
_PUBLIC_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?!(?:local|localhost|internal|lan|home|corp|arpa)$)[a-z]{2,}")


def find_site_notes(site: str | None, evidence: Evidence) -> SiteNotes | None:
    return next((notes for notes in (*evidence.sites, *evidence.other_sites) if notes.site == site), None)


def ground_sites(hosts: Sequence[str], page: Constraint | None, prompt: ExtractorPrompt) -> list[Constraint]:
    """Returns the site constraints for a reply that proposes `hosts`.

    The site of the page to revisit takes priority, and then that of the request's start URL. A site that the user
    chose for this topic before takes priority over hosts that the model only inferred.
    """
    if page and (host := site_of(str(page.value))):
        return [page.model_copy(update={"kind": "site", "key": "site", "value": host, "title": None})]
    distinct_hosts = filter(None, dict.fromkeys(map(site_of, hosts)))
    sites = [site for host in distinct_hosts if (site := ground_site(host, prompt))]
    if start := site_of(prompt.request.start_url or ""):
        return [_stated_site(start), *(site for site in sites if site.source == "request" and site.value != start)]
    chosen_before = {habit.value for habit in prompt.evidence.habits if habit.kind == "site" and habit.source == "user"}
    preferred = [constraint_from_lead(lead) for lead in prompt.evidence.leads[:1] if lead.site in chosen_before]
    return preferred if preferred and all(site.source == "history" for site in sites) else sites


def ground_start_url(url: str, sites: Sequence[str], evidence: Evidence) -> str | None:
    """Returns a cleaned URL if it is on one of `sites` or, when there are none, on a public site.

    The model sees URLs without their scheme, so the scheme is taken from the site's notes.
    """
    url = url.strip()
    if url.startswith("/") and sites:
        url = sites[0] + url
    try:
        parts = urlsplit(with_scheme(url))
    except ValueError:
        return None
    site = site_of(url)
    if site is None or parts.scheme not in ("http", "https") or "@" in parts.netloc:
        return None
    if site in sites:
        if notes := find_site_notes(site, evidence):
            home = urlsplit(notes.home_url)
            parts = parts._replace(scheme=home.scheme, netloc=home.netloc)
        return parts._replace(query=_strip_habit_params(parts.query, site, evidence.habits)).geturl()
    is_excluded = is_on_sites(site, evidence.avoided_sites) or repeats_disabled_habit(
        _inferred_site(site, []), evidence.habits
    )
    if sites or is_excluded or not _PUBLIC_HOST.fullmatch(site):
        return None
    # Text injected into the history could make the model leak that history in a URL, so only the host is kept.
    return f"https://{parts.netloc}/" if has_history(evidence) else parts.geturl()


def _strip_habit_params(query: str, site: str, habits: Sequence[Habit]) -> str:
    """Removes parameters that apply a habit. Habits must go through constraints, where the user can overrule them."""
    habitual = {f"{habit.via.param}={habit.via.raw}" for habit in habits if habit.site == site and habit.via}
    return "&".join(pair for pair in query.split("&") if unquote_plus(pair) not in habitual)


def _stated_site(host: str) -> Constraint:
    return stated_constraint("site", "site", host)


def _inferred_site(host: str, event_ids: list[str]) -> Constraint:
    count = max(len(event_ids), 1)
    provenance = {"evidence": event_ids[-MAX_SITE_EVIDENCE_EVENTS:], "confidence": round(count / (count + 1), 2)}
    return _stated_site(host).model_copy(
        update=provenance | {"source": "history", "why": "where you do this sort of thing"}
    )


def ground_site(host: str, prompt: ExtractorPrompt) -> Constraint | None:
    """Returns the constraint for a site, or None if it is excluded or is in neither the request nor the history."""
    request, evidence = prompt.request, prompt.evidence
    if is_on_sites(host, [*evidence.avoided_sites, *find_avoided_sites(request.text)]):
        return None
    if _is_named(host, request):
        return _stated_site(host)
    earlier = request.previous.constraints if request.previous else []
    if carried := next(
        (constraint for constraint in earlier if constraint.kind == "site" and host in constraint.texts), None
    ):
        return carried.model_copy(update={"op": "eq", "value": host, "answered": False})
    event_ids = [event.id for event in prompt.shown_events() if event.site == host]
    if not event_ids and not find_site_notes(host, evidence):
        return None
    site = _inferred_site(host, event_ids)
    return None if repeats_disabled_habit(site, evidence.habits) else site


def _is_named(host: str, request: Request) -> bool:
    """Returns whether the request contains the host, or the site's name written as one or more words."""
    words = split_words(request.text)
    names = {
        "".join(words[start : start + length])
        for start in range(len(words))
        for length in range(1, MAX_SITE_NAME_WORDS + 1)
    }
    return contains_host(request.text, host) or bool(
        sites_with_names([name for name in names if not name.isdigit()], [host])
    )
