"""Where a request is to be done: on which site, or on which page of the past."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Evidence, Intent, SiteCandidate
from asusual.core.history import RecalledPage
from asusual.core.text.matching import contains_phrase
from asusual.core.web.sites import is_on_sites, site_of
from asusual.nodes.extractor.draft import ResolutionDraft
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


def constraint_from_lead(lead: SiteCandidate) -> Constraint:
    return Constraint(
        kind="site",
        key="site",
        value=lead.site,
        source="history",
        confidence=lead.confidence,
        evidence=lead.evidence,
        why=lead.why,
    )


def _has_clear_winner(leads: Sequence[Constraint]) -> bool:
    first, second = [*(each.confidence for each in leads), 0, 0][:2]
    return first >= max(MIN_SITE_CONFIDENCE, MIN_SITE_LEAD_RATIO * second)


def resolve_page(draft: ResolutionDraft, intent: Intent, evidence: Evidence, carried: Sequence[Constraint]) -> None:
    pages = [each for each in carried if each.kind == "episode"] or [
        constraint_from_page(page) for page in evidence.pages if page.event.url
    ]
    if pages:
        draft.add(pages[0])
        # Recall settles for a page with some of the words. That is enough to look at it, but not to act on it.
        shown = f"{pages[0].title or ''} {pages[0].value}"
        wanted = intent.subject.split() if pages[0].source == "history" else []
        absent = [word for word in wanted if not contains_phrase(shown, word)]
        if not intent.read_only:
            intent.not_understood += [
                word for word in absent if not contains_phrase(" ".join(intent.not_understood), word)
            ]
        elif absent and absent == wanted:
            draft.notices.append(f"The closest page in your history does not mention “{intent.subject}”.")
        return
    draft.ask(
        "episode", "page", "I found no such page in your history. What is its address, or what should I search for?"
    )
    answer = draft.request.answers.get("episode")
    if answer is not None and "://" not in answer:
        draft.constraints.clear()
        intent.goal, intent.subject, intent.named = "open", answer.strip() or intent.subject, True


def resolve_site(
    draft: ResolutionDraft, reading: ParsedRequest, evidence: Evidence, carried: Sequence[Constraint]
) -> str | None:
    """The site of the page to go back to, the one that is stated, the last request's, or the likeliest."""
    request = draft.request
    page = next((each for each in draft.constraints if each.kind == "episode"), None)
    sites = [each for each in reading.stated if each.kind == "site"]
    if page and (site := site_of(str(page.value))):
        sites = [page.model_copy(update={"kind": "site", "key": "site", "value": site, "title": None})]
    elif not sites and request.start_url and (site := site_of(request.start_url)):
        sites = [] if is_on_sites(site, reading.avoided_sites) else [stated_constraint("site", "site", site)]
    sites = sites or [each for each in carried if each.kind == "site"]
    leads = [constraint_from_lead(lead) for lead in evidence.leads]
    if not leads:
        leads = [
            constraint_from_lead(SiteCandidate(site=notes.site, confidence=MIN_SITE_CONFIDENCE, why="your history"))
            for notes in evidence.sites[:1]
            if not is_on_sites(notes.site, reading.avoided_sites)
        ]
    if not sites and _has_clear_winner(leads) and "site" not in request.answers:
        sites = leads[:1]
    if len({each.value for each in sites}) > 1:
        draft.add(
            sites[0].model_copy(update={"op": "in", "value": list(dict.fromkeys(str(each.value) for each in sites))})
        )
        return str(sites[0].value)
    if sites:
        draft.add(sites[0])
    elif not draft.questions:
        draft.ask("site", "site", "Which site should I use?", leads)
    return next((str(each.value) for each in draft.constraints if each.kind == "site"), None)
