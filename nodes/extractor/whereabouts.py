"""Where a request is to be done: on which site, or on which page of the past."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Evidence, Intent, Lead
from asusual.core.history import Recalled
from asusual.core.sites import on_site, site_of
from asusual.core.text import mentions
from asusual.nodes.extractor.draft import Draft
from asusual.nodes.reading.read import Reading
from asusual.nodes.reading.statements import stated

# Below this a site is offered as an option, not assumed.
SURE_SITE = 0.4
# So is one that is not this many times as likely as the next.
CLEAR_LEAD = 1.5


def from_page(page: Recalled) -> Constraint:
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


def from_lead(lead: Lead) -> Constraint:
    return Constraint(
        kind="site",
        key="site",
        value=lead.site,
        source="history",
        confidence=lead.confidence,
        evidence=lead.evidence,
        why=lead.why,
    )


def _leads_clearly(leads: Sequence[Constraint]) -> bool:
    first, second = [*(each.confidence for each in leads), 0, 0][:2]
    return first >= max(SURE_SITE, CLEAR_LEAD * second)


def settle_page(draft: Draft, intent: Intent, evidence: Evidence, carried: Sequence[Constraint]) -> None:
    pages = [each for each in carried if each.kind == "episode"] or [
        from_page(page) for page in evidence.pages if page.event.url
    ]
    if pages:
        draft.add(pages[0])
        # Recall settles for a page with some of the words. That is enough to look at it, but not to act on it.
        shown = f"{pages[0].title or ''} {pages[0].value}"
        wanted = intent.subject.split() if pages[0].source == "history" else []
        absent = [word for word in wanted if not mentions(shown, word)]
        if not intent.read_only:
            intent.not_understood += [word for word in absent if not mentions(" ".join(intent.not_understood), word)]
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


def settle_site(draft: Draft, reading: Reading, evidence: Evidence, carried: Sequence[Constraint]) -> str | None:
    """The site of the page to go back to, the one that is stated, the last request's, or the likeliest."""
    request = draft.request
    page = next((each for each in draft.constraints if each.kind == "episode"), None)
    sites = [each for each in reading.stated if each.kind == "site"]
    if page and (site := site_of(str(page.value))):
        sites = [page.model_copy(update={"kind": "site", "key": "site", "value": site, "title": None})]
    elif not sites and request.start_url and (site := site_of(request.start_url)):
        sites = [] if on_site(site, reading.avoided_sites) else [stated("site", "site", site)]
    sites = sites or [each for each in carried if each.kind == "site"]
    leads = [from_lead(lead) for lead in evidence.leads]
    if not leads:
        leads = [
            from_lead(Lead(site=notes.site, confidence=SURE_SITE, why="your history"))
            for notes in evidence.sites[:1]
            if not on_site(notes.site, reading.avoided_sites)
        ]
    if not sites and _leads_clearly(leads) and "site" not in request.answers:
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
