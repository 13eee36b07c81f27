"""Chooses a result, reading further pages where it must, and opens it."""

from collections.abc import Iterator

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Situation
from asusual.core.page import Action, Element, Item, Page
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import terms
from asusual.nodes.checks.deeds import doers
from asusual.nodes.checks.items import fits, is_empty, listing, rank
from asusual.nodes.checks.labels import covers, describes, roots, same
from asusual.nodes.checks.offers import LIST_KINDS
from asusual.nodes.checks.sorting import ordering_of
from asusual.nodes.policy.offline.moves import Tries, done, failed, found, go, keeping, press

MAX_PAGES = 10
"""Reading more would spend the run's steps."""


def pick(situation: Situation) -> Decision:
    page, rest = situation.page, _rest(situation)
    if situation.trail.findings.picked is None:
        if rest and not page.items and covers(page.heading, rest) and not mentions(page.url, "search"):
            return keeping(found(situation, picked=Item(title=page.heading, text=page.text, href=page.url)), done())
        chosen = choose(situation)
        if isinstance(chosen, Decision):
            return chosen
        situation = chosen
    return keeping(situation, _open(situation))


def _rest(situation: Situation) -> str:
    """What a result has to mention. Before any search, that is all of the subject."""
    rest = situation.trail.findings.rest
    return situation.job.intent.subject if rest is None else rest


def left_over(situation: Situation) -> tuple[list[Constraint], Constraint | None]:
    """The hard filters and the hard order that the site's controls could not apply."""
    waived = situation.trail.findings.waived
    left = [c for c in situation.job.constraints if c.hard and c.kind in LIST_KINDS and c.id in waived]
    return [c for c in left if c.kind != "sort"], next((c for c in left if c.kind == "sort"), None)


def gather(situation: Situation, enough: int | None) -> Situation | Decision:
    """The situation with that many matches in order, or with all of them; or the move that must come first."""
    page, findings = situation.page, situation.trail.findings
    filters, order = left_over(situation)
    if listing(page) not in findings.pages and not is_empty(page):
        new = [item for item in _candidates(page, filters, situation) if item not in findings.matches]
        situation = found(situation, matches=[*findings.matches, *new], pages=[*findings.pages, listing(page)])
        findings = situation.trail.findings
    needs_all = order is not None or enough is None
    if (needs_all or len(findings.matches) < (enough or 0)) and (onward := next_page(page)):
        turn = Tries(situation, f"read page {len(findings.pages) + 1} of the results")
        if len(findings.pages) < MAX_PAGES and (turning := turn.first(press(onward, page))):
            return keeping(situation, turning)
        if needs_all:
            return failed("The list could not be read to its end, so the right result is not known.")
    return found(situation, matches=_ordered(findings.matches, order))


def choose(situation: Situation) -> Situation | Decision:
    """The situation with a result picked, or the move that must come first."""
    intent = situation.job.intent
    place = 1 if intent.named else intent.pick
    gathered = gather(situation, None if intent.pick < 0 else place)
    if isinstance(gathered, Decision):
        return gathered
    situation, filters = gathered, left_over(gathered)[0]
    matches = situation.trail.findings.matches or _last_resort(situation, filters)
    if len(matches) < abs(place):
        wanted = ", ".join(filter(None, [_rest(situation), *(c.describe() for c in filters)]))
        some = f"Only {len(matches)} results" if matches else "No results"
        return keeping(situation, failed(f'{some} match "{wanted}".' if wanted else f"{some} are listed."))
    return found(situation, picked=matches[place - 1 if place > 0 else place])


def _candidates(page: Page, filters: list[Constraint], situation: Situation) -> list[Item]:
    rest, named = _rest(situation), situation.job.intent.named
    fitting = [item for item in page.items if all(fits(item, constraint) for constraint in filters)]
    if exact := [item for item in fitting if rest and same(item.title, rest) and (named or len(stems(rest)) > 2)]:
        return exact
    titled = [item for item in fitting if covers(item.title, rest)]
    if named and titled:
        return sorted(titled, key=lambda item: len(roots(item.title)))
    return [item for item in fitting if covers(f"{item.title} {item.text}", rest)]


def _last_resort(situation: Situation, filters: list[Constraint]) -> list[Item]:
    """Results that the list does not show to be right. Their own page has to."""
    rest, items = _rest(situation), situation.page.items
    if is_empty(situation.page) or situation.step is None or situation.step.kind != "pick":
        return []
    possible = [item for item in items if all(fits(item, constraint) is not False for constraint in filters)]
    if mentioning := [item for item in possible if covers(f"{item.title} {item.text}", rest)]:
        return mentioning
    described = [item for item in possible if situation.job.intent.named and describes(rest, item.title)]
    if described:
        return described if len(described) == 1 else []
    return possible if covers(situation.trail.findings.query or "", rest) else []


def _ordered(items: list[Item], order: Constraint | None) -> list[Item]:
    if order is None:
        return items
    wanted = ordering_of(order)
    ranked = [(value, item) for item in items if (value := rank(item, wanted.key)) is not None]
    figures = [pair for pair in ranked if not isinstance(pair[0], str)]
    return [item for _, item in sorted(figures or ranked, key=lambda pair: pair[0], reverse=wanted.direction == "desc")]


def next_page(page: Page) -> Element | None:
    names = {stems(name) for name in terms("page.next")}
    usable = [
        e for e in page.elements if e.role in ("link", "button") and e.item is None and not (e.disabled or e.hidden)
    ]
    for element in usable:
        if (
            stems(element.name) in names
            or mentions(element.name, "next page")
            or element.name.strip() in ("›", ">", "→")
        ):
            return element
    numbered = [element for element in usable if element.name.isdigit()]
    here = next((int(e.name) for e in page.elements if e.name.isdigit() and e.current), None)
    return next((e for e in numbered if here and int(e.name) == here + 1), None)


def _open(situation: Situation) -> Decision:
    page, item, rest = situation.page, situation.trail.findings.picked, _rest(situation)
    assert item is not None
    tries = Tries(situation, f'open "{item.title}"')
    arrived = page.url == item.href or same(page.heading, item.title)
    if (tries.steps and arrived) or (tries.just_now and tries.just_now.verdict.outcome == "worked"):
        shown = f"{page.title} | {page.text} | {' | '.join(e.value or '' for e in page.elements)}"
        if not (covers(shown, item.title.rstrip(".…").rsplit(" ", 1)[0]) or arrived):
            return failed(f'The link to "{item.title}" opened another page.')
        loosely = situation.job.intent.named and describes(rest, item.title)
        if not (covers(f"{item.title} {item.text}", rest) or loosely or covers(_own_text(page), rest)):
            return failed(f'The nearest result, "{item.title}", is not "{rest}".')
        return done()
    if not tries.steps and item.cells and covers(item.text, rest) and _can_act_in_row(situation):
        return done("The row has its own control for what is to be done.")
    if opening := tries.first(_ways_in(item, page)):
        return opening
    if tries.steps:
        return failed(f'"{item.title}" would not open: {tries.steps[-1].verdict.seen}.')
    if not covers(f"{item.title} {item.text}", rest):
        return failed(f'No result matches "{rest}".')
    return done("The results have no pages of their own.")


def _can_act_in_row(situation: Situation) -> bool:
    deeds = [constraint for constraint in situation.job.constraints if constraint.kind == "terminal_action"]
    return bool(deeds) and all(any(e.item is not None for e in doers(deed, situation)) for deed in deeds)


def _own_text(page: Page) -> str:
    """The page's text without that of the other entries that it lists."""
    others = "\n".join(item.text for item in page.items)
    return "\n".join(line for line in page.text.splitlines() if line not in others)


def _ways_in(item: Item, page: Page) -> Iterator[Action]:
    here = next((each for each in page.items if (each.title, each.href) == (item.title, item.href)), None)
    if here and (link := page.element(here.element)):
        yield from press(link, page)
    elif item.href:
        yield go(item.href)
