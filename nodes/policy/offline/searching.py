"""Gets to a list of the subject: by the site's own categories where they spell it, else by its search."""

from urllib.parse import unquote_plus, urlsplit

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Situation
from asusual.core.habits import Via
from asusual.core.page import Page
from asusual.core.sites import on_site, site_of
from asusual.core.text import mentions, singular, stems, words
from asusual.core.vocabulary import says
from asusual.memory.urls.read import parse
from asusual.nodes.checks.grounding import grounded
from asusual.nodes.checks.items import cell, is_empty, says_nothing_found
from asusual.nodes.checks.labels import bare, covers, describes, root, roots, same, telling
from asusual.nodes.checks.offers import Offer, apply_button, carried, fields, leads_away, offers
from asusual.nodes.checks.sorting import is_sorter
from asusual.nodes.checks.witness import see, unsent
from asusual.nodes.policy.offline.meaning import Meaning
from asusual.nodes.policy.offline.moves import CLEARING, Tries, click, done, failed, found, go, keeping, press
from asusual.nodes.policy.offline.rereading import column_holding
from asusual.nodes.policy.offline.search_box import search_box, ways_to_search
from asusual.nodes.policy.offline.usual_list import to_usual_list
from asusual.nodes.policy.offline.widgets import ways

MAX_SINGLE_WORDS = 2
"""How many of the subject's words are searched for alone, for sites that match words exactly."""
_SEARCHING = "search for "
_STARTING_OVER = "start again from the unsearched list"


def search(situation: Situation, meaning: Meaning) -> Decision:
    assert situation.step is not None
    if situation.trail.findings.rest is None:
        situation = found(situation, rest=_trimmed(situation.step.value or situation.job.intent.subject))
    if situation.trail.findings.query:
        return hold_subject(situation) or done()
    holding = None if _last_purpose(situation).startswith(_SEARCHING) else hold_subject(situation)
    return keeping(situation, holding or _find_rest(situation, meaning))


def hold_subject(situation: Situation) -> Decision | None:
    """Applies the subject's categories and search again if a later choice has dropped them."""
    page, findings = situation.page, situation.trail.findings
    for facet in findings.facets:
        tries = Tries(situation, facet.describe())
        if tries.just_now and (button := unsent(situation)) and (sending := tries.first(press(button, page))):
            return sending
        if not _is_in_force(facet, tries, page):
            return tries.first(ways(facet, situation)) or failed(f'Could not keep the list to "{facet.value}".')
    if findings.query and not _is_searched(findings.query, page):
        again = Tries(situation, _SEARCHING + findings.query).first(ways_to_search(findings.query, situation))
        return again or failed(f'The site drops the search for "{findings.query}" when the list is refined.')
    return None


def _is_in_force(facet: Constraint, tries: Tries, page: Page) -> bool:
    sight, label = see(facet, page), str(facet.value)
    chose = (
        s
        for s in tries.steps
        if s.action.value == label or (s.action.target and same(s.action.target.name or "", label))
    )
    taken = [step for step in chose if step.verdict.outcome == "worked"]
    if sight.status in ("shown", "refuted") or not taken:
        return sight.status == "shown" or (sight.holds and carried(page.url, facet))
    return mentions(unquote_plus(page.url), label) or not mentions(unquote_plus(taken[-1].url), label)


def _is_searched(query: str, page: Page) -> bool:
    typed = any(mentions(field.value or "", query) for field in fields(page))
    return typed or mentions(unquote_plus(page.url), query) or all(covers(i.text or i.title, query) for i in page.items)


def _trimmed(subject: str) -> str:
    """The subject without the words at its ends that would fit any entry."""
    tokens = subject.split()
    kept = [index for index, token in enumerate(tokens) if telling(token)]
    return " ".join(tokens[kept[0] : kept[-1] + 1]) if kept else ""


def _without(subject: str, label: str) -> str:
    return _trimmed(" ".join(token for token in subject.split() if not (roots(token) and roots(token) <= roots(label))))


def _find_rest(situation: Situation, meaning: Meaning) -> Decision:
    page, rest, named = situation.page, situation.trail.findings.rest or "", situation.job.intent.named
    searches = [step for step in situation.trail.steps if step.action.why.startswith(_SEARCHING)]
    showing = bool(searches) and _last_purpose(situation).startswith(_SEARCHING)
    if rest and not showing and _lists_kind(page, rest):
        rest = _trimmed(" ".join(rest.split()[:-1]))
        situation = found(situation, rest=rest)
    if not showing:
        rest = _without_states(rest, page)
        situation = found(situation, rest=rest)
    if not rest:
        return keeping(situation, _arrived(situation))
    if showing:
        return _judge_results(situation, searches[0].url_before)
    if any(same(item.title, rest) for item in page.items) or (named and same(page.heading, rest)):
        return keeping(situation, done())
    spelling = _spelling(rest, page)
    whole = bool(spelling) and covers(" ".join(offer.label for offer in spelling), rest)
    searchable = next(ways_to_search(rest, situation), None) is not None
    if spelling and ((whole and not named) or searches or search_box(situation) is None):
        return _adopt(spelling[0], bare(spelling[0].label), situation)
    if moving := to_usual_list(situation):
        return keeping(situation, moving)
    if not named and (by_column := _adopt_column(situation)):
        return by_column
    if searching := _next_search(situation):
        return keeping(situation, searching)
    if not named and (alike := meaning.nearest(rest, [o for o in _categories(page) if o.element.item is None])):
        return _adopt(alike, rest, situation)
    if not searchable and page.items and any(s.kind in ("pick", "answer") for s in situation.job.plan.steps):
        return keeping(situation, done("The site has no search, so its list is read instead."))
    return failed(
        f'Nothing on the site matches "{rest}".' if searches else f'The page has no way to look for "{rest}".'
    )


def _arrived(situation: Situation) -> Decision:
    """A subject that names only the kind of entry still needs the page that lists them."""
    page, subject = situation.page, situation.step.value if situation.step else None
    if moving := to_usual_list(situation):
        return moving
    if page.items or situation.trail.findings.facets or not subject:
        return done()
    links = [o.element for o in _categories(page) if roots(o.label) and roots(o.label) <= roots(subject)]
    links.sort(key=lambda link: link.current)
    return Tries(situation, f"open {subject}").first(click(link) for link in links[:1]) or done()


def _last_purpose(situation: Situation) -> str:
    own = (s for s in reversed(situation.trail.steps) if s.action.kind != "wait" and s.action.why != CLEARING)
    return next((step.action.why for step in own), "")


def _lists_kind(page: Page, subject: str) -> bool:
    """Whether the subject's last word is what this page calls all its entries."""
    address = urlsplit(page.url)
    path = address.fragment.split("?")[0] if "/" in address.fragment else address.path
    noun = stems(subject)[-1:]
    plural = bool(noun) and words(page.heading)[-1:] != noun
    here = any(e.current and e.role != "option" and stems(bare(e.name)) == noun for e in page.elements)
    here |= any(stems(column) == noun for item in page.items[:1] for column in list(item.cells)[:1])
    folders = [parse(item.href).page[:-1] for item in page.items if item.href]
    here |= len(folders) > 1 and all(stems(" ".join(folder))[-1:] == noun for folder in folders)
    catalogues = says(page.heading, "page.catalogues")
    here |= bool(page.items) and catalogues and noun == stems(page.heading)[-2:-1]
    return here or noun == stems(path)[-1:] or (bool(page.items) and plural and noun == stems(page.heading)[-1:])


def _without_states(subject: str, page: Page) -> str:
    """A tracker's list holds its open entries unless it is told otherwise, and has no choice called "open"."""
    states = [cell(item, "status") or cell(item, "state") for item in page.items]
    if not (states and all(states)) or any(says(state or "", "page.ended") for state in states):
        return subject
    kept = (word for word in subject.split() if not says(word, "page.ongoing") or _spelling(word, page))
    return _trimmed(" ".join(kept))


def _categories(page: Page) -> list[Offer]:
    """What could narrow the list: not its results, its sorters, or links to other sites."""
    titles = {item.element for item in page.items}
    home = [site_of(page.url) or ""]
    return [
        offer
        for offer in offers(page)
        if offer.usable
        and offer.element.id not in titles
        and offer.element.region != "footer"
        and not (offer.element.posts and offer.element.role == "button")
        and (not leads_away(offer.element, page) or on_site(offer.element.href or "", home))
        and (offer.element.item is None or offer.element.role == "link")
    ]


def _spelling(subject: str, page: Page) -> list[Offer]:
    """The categories and filter values that are words of the subject; the one for its noun first."""
    wanted = roots(subject)
    fitting = [o for o in _categories(page) if (own := roots(bare(o.label))) and own <= wanted and not is_sorter(o)]
    noun = root(words(subject)[-1])

    def worth(offer: Offer) -> tuple[object, ...]:
        own, element = roots(bare(offer.label)), offer.element
        return noun not in own, -len(own), element.item is not None, element.hidden

    return sorted(fitting, key=worth)


def _adopt(offer: Offer, spelled: str, situation: Situation) -> Decision:
    element, label = offer.element, bare(offer.label)
    via = Via(role=element.role, name=element.name, group=element.group, option=label if offer.option else None)
    key = (element.name if offer.option else element.group) or "category"
    return _narrow(Constraint(kind="filter", key=key, value=label, via=via), spelled, situation)


def _adopt_column(situation: Situation) -> Decision | None:
    """A word of the subject that is a value in one of the table's columns is a filter on that column."""
    for word in (situation.trail.findings.rest or "").split():
        if column := column_holding(word, situation.page):
            value = next(text for item in situation.page.items if same(text := item.cells.get(column, ""), word))
            facet = grounded(Constraint(kind="filter", key=column, value=value), situation.job)
            if next(ways(facet, situation), None):
                return _narrow(facet, word, situation)
    return None


def _narrow(facet: Constraint, spelled: str, situation: Situation) -> Decision:
    findings = situation.trail.findings
    situation = found(situation, facets=[*findings.facets, facet], rest=_without(findings.rest or "", spelled))
    moved = hold_subject(situation)
    return keeping(situation, moved or _find_rest(situation, Meaning(None)))


def _queries(subject: str) -> list[str]:
    alone = sorted(map(singular, telling(subject)), key=len, reverse=True)[:MAX_SINGLE_WORDS]
    *lead, noun = subject.split()
    return list(dict.fromkeys([subject, " ".join([*lead, singular(noun)]), *alone]))


def _next_search(situation: Situation) -> Decision | None:
    """The next query whose results have not been seen."""
    for query in _queries(situation.trail.findings.rest or ""):
        tries = Tries(situation, _SEARCHING + query)
        if not _was_sent(tries) and (searching := tries.first(ways_to_search(query, situation))):
            return searching
    return None


def _was_sent(tries: Tries) -> bool:
    taken = (step.action for step in tries.steps if step.verdict.outcome in ("worked", "wrong_effect"))
    return any(action.submit or action.kind == "navigate" for action in taken)


def _judge_results(situation: Situation, start: str) -> Decision:
    page, rest = situation.page, situation.trail.findings.rest or ""
    query = _last_purpose(situation).removeprefix(_SEARCHING)
    tries = Tries(situation, _SEARCHING + query)
    last = tries.steps[-1]
    if not _was_sent(tries):
        if again := tries.first(ways_to_search(query, situation)):
            return again
    elif same(page.heading, rest) and not (page.items or says_nothing_found(page)):
        return done("The search led straight to it.")
    elif _has_answered(situation, query, moved=last.url != last.url_before or bool(page.effect.exchanges)):
        situation = found(situation, query=query)
        return keeping(situation, hold_subject(situation) or done())
    elif last.action.kind == "type" and last.url == last.url_before and not (page.effect.exchanges or is_empty(page)):
        box = next((field for field in fields(page) if field.target == last.action.target), None)
        button = apply_button(page, box) if box else None
        if sending := tries.first([click(button)] if button else []):
            return sending
    whole = [q for q in _queries(rest)[:2] if covers(q, rest) and not Tries(situation, _SEARCHING + q).steps]
    restart = Tries(situation, _STARTING_OVER)
    named = situation.job.intent.named
    if (whole or named or restart.steps) and (searching := _next_search(situation)):
        return searching
    return (None if named else restart.first([go(start)])) or failed(f'Nothing on the site matches "{rest}".')


def _has_answered(situation: Situation, query: str, *, moved: bool) -> bool:
    page, rest = situation.page, situation.trail.findings.rest or ""
    if is_empty(page):
        return False
    picking = any(step.kind == "pick" for step in situation.job.plan.steps)
    fitting = [covers(f"{item.title} {item.text}", rest) for item in page.items]
    if not covers(query, rest):
        return (any(fitting) or _nearly(situation, rest)) if picking else bool(fitting) and all(fitting)
    if any(fitting):
        return moved or picking or all(fitting)
    if says_nothing_found(page) or not moved:
        return False
    if not page.items:
        return any(e.role == "link" and e.region in (None, "main") and covers(e.name, rest) for e in page.elements)
    # Results with none of its words matched on text that the list leaves out. Results with some are near misses.
    return not any(roots(rest) & roots(item.title) for item in page.items) or (picking and _nearly(situation, rest))


def _nearly(situation: Situation, rest: str) -> bool:
    return situation.job.intent.named and any(describes(rest, item.title) for item in situation.page.items)
