"""Whether what was to be done with an item has been done."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation, Step
from asusual.core.meanings import keep_meaning
from asusual.core.page import Element, Page
from asusual.core.sites import site_of
from asusual.core.text import mentions, words
from asusual.core.vocabulary import says, senses
from asusual.nodes.checks.labels import numbers, roots, same, values_of
from asusual.nodes.checks.offers import Offer, is_field
from asusual.nodes.checks.sight import UNKNOWN, Sight

_CHROME = ("nav", "header", "footer")
_MAX_LABEL_WORDS = 8


def _label(element: Element) -> str:
    return element.name if any(map(str.isalpha, element.name)) else element.hint


def _plain(label: str) -> frozenset[str]:
    """The label's roots, so that "Unfollow" and "Following" are both about following."""
    return roots(label) | roots(" ".join(word.removeprefix("un") for word in words(label)))


def is_about(label: str, constraint: Constraint) -> bool:
    """Whether a label speaks of the deed, done or not."""
    value = values_of(constraint)[0]
    place = keep_meaning(value)
    if place is None:
        return bool(roots(value)) and roots(value) <= _plain(label)
    if named := keep_meaning(label):
        return named == place
    inflected = _plain(" ".join(w for w in words(label) if w.startswith("un") or w.endswith(("ed", "ing"))))
    return any(roots(phrase) <= inflected for phrase in senses("keep.places")[place])


def _own(situation: Situation) -> list[Element]:
    """The controls that act on the item in hand, and not on its neighbours or on the whole site."""
    page, picked = situation.page, situation.trail.findings.picked
    usable = [e for e in page.elements if not is_field(e) and len(words(e.name)) <= _MAX_LABEL_WORDS]
    if picked is None or page.url == picked.href or same(page.heading, picked.title):
        return [element for element in usable if element.item is None]
    row = next((at for at, item in enumerate(page.items) if item.title == picked.title), None)
    return [element for element in usable if element.item == row]


def doers(constraint: Constraint, situation: Situation) -> list[Element]:
    """The controls that would do it, likeliest first."""
    value, scored = values_of(constraint)[0], []
    for element in _own(situation):
        label = _label(element)
        remembered = Offer(element).is_remembered(constraint.via)
        if not (remembered or is_about(label, constraint)) or _is_undo(element, value):
            continue
        exact = remembered or same(label, value)
        verb = says(label, "deed.verbs") or keep_meaning(label) in ("follow", None)
        # A bare "Basket" in the page's header only leads there.
        leads = element.region in _CHROME or element.role == "link" or element.expanded is not None
        if (
            remembered
            or (verb and (exact or not says(label, "deed.aside")))
            or not (verb or leads)
            or (exact and element.item is not None)
        ):
            scored.append(((not remembered, not verb, element.region in _CHROME, not exact), element))
    return [element for _, element in sorted(scored, key=lambda pair: pair[0])]


def _is_undo(element: Element, value: str) -> bool:
    label = _label(element)
    reversed_ = any(word.startswith("un") and roots(word[2:]) <= roots(value) for word in words(label) if word[2:])
    return bool(element.checked) or reversed_ or (says(label, "deed.undone") and not says(value, "deed.undone"))


def tally(constraint: Constraint, page: Page) -> str:
    """The figures beside the place's name, such as a cart's count or total."""
    named = (e.name for e in page.elements if e.item is None and is_about(e.name, constraint))
    return f"{sum(figure for name in named for figure in numbers(name)):g}"


def is_attempt(step: Step, constraint: Constraint) -> bool:
    target = step.action.target
    named = bool(target and target.name and is_about(target.name, constraint))
    return step.action.kind in ("click", "press", "check") and (named or step.action.why == constraint.describe())


def see_deed(constraint: Constraint, situation: Situation, tally_before: str) -> Sight:
    page, steps, value = situation.page, situation.trail.steps, values_of(constraint)[0]
    if keep_meaning(value) is None and says(value, "deed.buying"):
        bought = any(step.changes_state for step in steps) and says(page.text, "deed.bought")
        return Sight("shown", "the site confirms the order") if bought else UNKNOWN
    recent = [step for step in steps if step.action.kind != "wait"][-1:]
    tried = any(is_attempt(step, constraint) and step.verdict.outcome != "blocked" for step in recent)
    messages = [*page.alerts, *filter(None, [page.effect.alert])]
    if tried and (refusal := next((m for m in messages if says(m, "deed.refused")), None)):
        return Sight("refuted", f'the site says "{refusal}"')
    confirming = (m for m in messages if says(m, "deed.confirmed") or is_about(m, constraint))
    if tried and recent[0].verdict.outcome == "worked" and (news := next(confirming, None)):
        elsewhere = keep_meaning(news) not in (None, keep_meaning(value)) and not is_about(news, constraint)
        if not elsewhere:
            return Sight("shown", f'the site says "{news}"')
    if any(exchange.method != "GET" and (exchange.status or 0) >= 400 for exchange in page.effect.exchanges) and tried:
        return Sight("refuted", "the site refused the request")
    return _by_state(constraint, situation, tally_before, tried)


def _by_state(constraint: Constraint, situation: Situation, tally_before: str, tried: bool) -> Sight:
    page, value, picked = situation.page, values_of(constraint)[0], situation.trail.findings.picked
    at_item = tried or (situation.step is not None and situation.step.kind == "act")
    for element in _own(situation) if at_item else []:
        label = _label(element)
        done = is_about(label, constraint) and _is_undo(element, value) and not says(label, "deed.aside")
        if (
            done
            and not element.hidden
            and element.region not in _CHROME
            and (tried or not doers(constraint, situation))
        ):
            return Sight("shown", f'the control now reads "{element.name or label}"')
    if not tried or situation.trail.steps[-1].verdict.outcome not in ("worked", "wrong_effect"):
        return UNKNOWN
    last = situation.trail.steps[-1]
    if (
        last.changes_state
        and last.verdict.outcome == "worked"
        and last.before == last.after
        and not page.effect.exchanges
    ):
        # The run was cut off around the action, and this is the word of its journal or of the user.
        return Sight("shown", last.verdict.seen)
    if last.url == last.url_before and tally_before and float(tally(constraint, page)) > float(tally_before):
        return Sight("shown", f'the count beside "{value}" went up')
    if (
        picked
        and last.url != last.url_before
        and is_about(page.heading, constraint)
        and mentions(page.text, picked.title)
    ):
        return Sight("shown", f'"{page.heading}" lists "{picked.title}"')
    taken = any(
        exchange.method != "GET" and exchange.status is not None and site_of(exchange.url) == site_of(page.url)
        for exchange in page.effect.exchanges
    )
    opened_menu = any(e.expanded and e.target == last.action.target for e in page.elements)
    walled = any(e.input_type == "password" and not e.hidden for e in page.elements) and last.url != last.url_before
    if taken and last.before != last.after and last.verdict.outcome == "worked" and not (opened_menu or walled):
        return Sight("shown", f"the site accepted {last.action.describe()}")
    return UNKNOWN
