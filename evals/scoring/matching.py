"""Whether a constraint is a gold one, however each is worded."""

from dataclasses import dataclass
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint, Resolution
from asusual.core.meanings import keep_meaning, sort_meaning, travel_meaning
from asusual.core.ranges import numbers, span_of
from asusual.core.sites import site_of
from asusual.core.text import mentions, stems
from asusual.evals.tasks import Gold, Preference
from asusual.nodes.checker.names import is_switch, is_value
from asusual.nodes.common.choices import journey_end

# Sites and extractors draw the lines between these differently. A sort is never one of them.
_ALIKE = {"attribute", "filter", "mode"}


def matches(found: Constraint, gold: Preference) -> bool:
    wanted, values = gold.constraint, found.texts
    if "site" in (found.kind, wanted.kind):
        # A benchmark's site may be misspelt with one ending too many.
        hosts = [site_of(value) for value in values[:1]]
        return found.kind == wanted.kind and any(f"{site_of(str(wanted.value))}.".startswith(f"{h}.") for h in hosts)
    if gold.phrase:
        return any(_stands_in(value, str(wanted.value)) for value in values)
    if found.kind != wanted.kind and not {found.kind, wanted.kind} <= _ALIKE:
        return False
    if (found.op == "not") != (wanted.op == "not"):
        return False
    if wanted.kind == "episode":
        url = unquote_plus(str(found.value)).casefold()
        return any(sign.casefold() in url for sign in gold.signs or [unquote_plus(str(wanted.value))])
    if wanted.kind == "location" and journey_end(wanted.key) != journey_end(found.key):
        return False
    if (span := span_of(wanted)) and (other := span_of(found)):
        return span.equals(other)
    if len(values) != len(wanted.texts):
        return False
    if len(values) > 1:
        return set(map(stems, values)) == set(map(stems, wanted.texts))
    said = found.key if is_switch(values[0]) and not is_switch(str(wanted.value)) else values[0]
    return any(_means(wanted.kind, said, label) for label in (*wanted.texts, *gold.spellings))


def _means(kind: str, said: str, label: str) -> bool:
    if is_value(said, label):
        return True
    if kind == "sort":
        return sort_meaning(said).field is not None and sort_meaning(said) == sort_meaning(label)
    if kind == "location":
        return mentions(label, said)
    meaning = {"terminal_action": keep_meaning, "mode": travel_meaning}.get(kind)
    return meaning is not None and meaning(said) is not None and meaning(said) == meaning(label)


def _stands_in(value: str, phrase: str) -> bool:
    figures = numbers(value)
    return mentions(phrase, value) or (bool(figures) and set(figures) <= set(numbers(phrase)))


@dataclass(frozen=True)
class Match:
    right: list[Constraint]
    wrong: list[Constraint]
    missed: list[Preference]
    fault: str | None
    """What else is amiss: the goal, or a question that was asked or left out."""

    @property
    def sound(self) -> bool:
        return not (self.wrong or self.missed or self.fault)

    def describe(self) -> str:
        said = [
            *(f"missed {each.constraint.describe()}" for each in self.missed),
            *(f"added {each.describe()}" for each in self.wrong),
            *filter(None, [self.fault]),
        ]
        return "; ".join(said) or "; ".join(each.describe() for each in self.right) or "it asked, as it had to"


def match(gold: Gold, resolution: Resolution) -> Match:
    """A true preference that the task does not need is neither right nor wrong, so long as it is soft."""
    if gold.unanswerable:
        return Match([], [], [], None if resolution.questions else "it did not ask, though the history cannot say")
    has_site = any(each.constraint.kind == "site" for each in gold.needed)
    found = [each for each in resolution.constraints if has_site or each.kind != "site"]
    right = [each for each in found if any(matches(each, wanted) for wanted in gold.needed)]
    spare = [each for each in found if not each.hard and any(matches(each, own) for own in gold.profile)]
    wrong = [each for each in found if each not in (*right, *spare)]
    missed = [wanted for wanted in gold.needed if not any(matches(each, wanted) for each in right)]
    return Match(right, [] if gold.incomplete else wrong, missed, _fault(gold, resolution))


def _fault(gold: Gold, resolution: Resolution) -> str | None:
    wanted, found = gold.intent, resolution.intent
    if resolution.questions:
        return f'asked "{resolution.questions[0].text}"'
    if wanted is None:
        return None
    if found.goal != wanted.goal:
        return f"took the goal for {found.goal!r}, not {wanted.goal!r}"
    said = " ".join([found.subject, *(value for each in resolution.constraints for value in each.texts)])
    if wanted.subject and not set(stems(wanted.subject)) & set(stems(said)):
        return f"looked for {found.subject!r}, not {wanted.subject!r}"
    return None
