"""Resolves where a request is to be done: on which site, or on which page from the history."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Evidence, Intent, SiteCandidate
from asusual.core.history import RecalledPage
from asusual.core.text.matching import contains_phrase
from asusual.core.web.sites import is_on_sites, site_of
from asusual.nodes.extractor.draft import ResolutionDraft, constraint_from_lead
from asusual.nodes.parsing.parts.constraints import stated_constraint
from asusual.nodes.parsing.request import ParsedRequest

# Below this a site is offered as an option, not assumed.
MIN_SITE_CONFIDENCE = 0.4
# So is one that is not this many times as likely as the next.
MIN_SITE_LEAD_RATIO = 1.5


def constraint_from_page(page: RecalledPage) -> Constraint:
    event = page.event
    return Constraint(
        kind="episode",
        key="page",
        value=event.url or "",
        title=event.title,
        source="history",
        confidence=min(1.0, max(0.0, page.score)),
        evidence=[event.id],
        why=page.why,
    )


def _has_clear_winner(leads: Sequence[Constraint]) -> bool:
    if not leads:
        return False
    runner_up = leads[1].confidence if len(leads) > 1 else 0
    return leads[0].confidence >= max(MIN_SITE_CONFIDENCE, MIN_SITE_LEAD_RATIO * runner_up)


def resolve_page(draft: ResolutionDraft, intent: Intent, evidence: Evidence, carried: Sequence[Constraint]) -> None:
    """Adds the page to revisit, or asks for it. An answer that is not a URL turns the intent into a search."""
    pages = [constraint for constraint in carried if constraint.kind == "episode"]
    pages = pages or [constraint_from_page(page) for page in evidence.pages if page.event.url]
    if pages:
        draft.add(pages[0])
        if pages[0].source == "history":
            _report_missing_words(pages[0], intent, draft)
        return
    draft.ask(
        "episode", "page", "I found no such page in your history. What is its address, or what should I search for?"
    )
    answer = draft.request.answers.get("episode")
    if answer is not None and "://" not in answer:
        draft.constraints.clear()
        intent.goal = "open"
        intent.subject = answer.strip() or intent.subject
        intent.named = True


def _report_missing_words(page: Constraint, intent: Intent, draft: ResolutionDraft) -> None:
    """Reports the subject's words that a recalled page lacks. A partial match is enough to look, but not to act."""
    page_text = f"{page.title or ''} {page.value}"
    words = intent.subject.split()
    missing = [word for word in words if not contains_phrase(page_text, word)]
    if not intent.read_only:
        reported = " ".join(intent.not_understood)
        intent.not_understood += [word for word in missing if not contains_phrase(reported, word)]
    elif missing and missing == words:
        draft.notices.append(f"The closest page in your history does not mention “{intent.subject}”.")


def resolve_site(
    draft: ResolutionDraft, parsed: ParsedRequest, evidence: Evidence, carried: Sequence[Constraint]
) -> str | None:
    """Adds the site constraint and returns its host, or asks for the site.

    The order of priority is: the page to revisit, a stated site, the start URL, the previous request's site, and a
    clear winner among the leads.
    """
    request = draft.request
    page = next((constraint for constraint in draft.constraints if constraint.kind == "episode"), None)
    sites = [constraint for constraint in parsed.stated if constraint.kind == "site"]
    if page and (site := site_of(str(page.value))):
        sites = [page.model_copy(update={"kind": "site", "key": "site", "value": site, "title": None})]
    elif not sites and request.start_url and (site := site_of(request.start_url)):
        sites = [] if is_on_sites(site, parsed.avoided_sites) else [stated_constraint("site", "site", site)]
    sites = sites or [constraint for constraint in carried if constraint.kind == "site"]
    leads = [constraint_from_lead(lead) for lead in evidence.leads]
    if not leads:
        leads = [
            constraint_from_lead(SiteCandidate(site=notes.site, confidence=MIN_SITE_CONFIDENCE, why="your history"))
            for notes in evidence.sites[:1]
            if not is_on_sites(notes.site, parsed.avoided_sites)
        ]
    if not sites and _has_clear_winner(leads) and "site" not in request.answers:
        sites = leads[:1]
    hosts = list(dict.fromkeys(str(constraint.value) for constraint in sites))
    if len(hosts) > 1:
        draft.add(sites[0].model_copy(update={"op": "in", "value": hosts}))
        return hosts[0]
    if sites:
        draft.add(sites[0])
    elif not draft.questions:
        draft.ask_for_site(leads)
    return next((str(constraint.value) for constraint in draft.constraints if constraint.kind == "site"), None)
