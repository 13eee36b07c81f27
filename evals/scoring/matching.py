"""Whether a constraint is a gold one, however each is worded."""

from dataclasses import dataclass
from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint, Resolution
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.text.quantities import constraint_range, parse_numbers
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order, parse_travel_mode
from asusual.core.web.sites import site_of
from asusual.evals.tasks import GoldLabels, GoldPreference
from asusual.nodes.checker.offline.labels import is_true_value, label_equals_value
from asusual.nodes.common.choices import route_end_of

# Sites and extractors draw the lines between these differently. A sort is never one of them.
_INTERCHANGEABLE_KINDS = {"attribute", "filter", "mode"}


def matches_gold(found: Constraint, gold: GoldPreference) -> bool:
    wanted, values = gold.constraint, found.texts
    if "site" in (found.kind, wanted.kind):
        # A benchmark's site may be misspelt with one ending too many.
        hosts = [site_of(value) for value in values[:1]]
        return found.kind == wanted.kind and any(f"{site_of(str(wanted.value))}.".startswith(f"{h}.") for h in hosts)
    if gold.phrase:
        return any(_occurs_in_description(value, str(wanted.value)) for value in values)
    if found.kind != wanted.kind and not {found.kind, wanted.kind} <= _INTERCHANGEABLE_KINDS:
        return False
    if (found.op == "not") != (wanted.op == "not"):
        return False
    if wanted.kind == "episode":
        url = unquote_plus(str(found.value)).casefold()
        return any(sign.casefold() in url for sign in gold.signs or [unquote_plus(str(wanted.value))])
    if wanted.kind == "location" and route_end_of(wanted.key) != route_end_of(found.key):
        return False
    if (span := constraint_range(wanted)) and (other := constraint_range(found)):
        return span.equals(other)
    if len(values) != len(wanted.texts):
        return False
    if len(values) > 1:
        return set(map(singular_words, values)) == set(map(singular_words, wanted.texts))
    said = found.key if is_true_value(values[0]) and not is_true_value(str(wanted.value)) else values[0]
    return any(_same_meaning(wanted.kind, said, label) for label in (*wanted.texts, *gold.spellings))


def _same_meaning(kind: str, said: str, label: str) -> bool:
    if label_equals_value(said, label):
        return True
    if kind == "sort":
        return parse_sort_order(said).field is not None and parse_sort_order(said) == parse_sort_order(label)
    if kind == "location":
        return contains_phrase(label, said)
    meaning = {"terminal_action": parse_keep_destination, "mode": parse_travel_mode}.get(kind)
    return meaning is not None and meaning(said) is not None and meaning(said) == meaning(label)


def _occurs_in_description(value: str, phrase: str) -> bool:
    figures = parse_numbers(value)
    return contains_phrase(phrase, value) or (bool(figures) and set(figures) <= set(parse_numbers(phrase)))


@dataclass(frozen=True)
class GoldMatch:
    right: list[Constraint]
    wrong: list[Constraint]
    missed: list[GoldPreference]
    fault: str | None
    """What else is amiss: the goal, or a question that was asked or left out."""

    @property
    def is_correct(self) -> bool:
        return not (self.wrong or self.missed or self.fault)

    def describe(self) -> str:
        said = [
            *(f"missed {each.constraint.describe()}" for each in self.missed),
            *(f"added {each.describe()}" for each in self.wrong),
            *filter(None, [self.fault]),
        ]
        return "; ".join(said) or "; ".join(each.describe() for each in self.right) or "it asked, as it had to"


def match_against_gold(gold: GoldLabels, resolution: Resolution) -> GoldMatch:
    """A true preference that the task does not need is neither right nor wrong, so long as it is soft."""
    if gold.unanswerable:
        return GoldMatch([], [], [], None if resolution.questions else "it did not ask, though the history cannot say")
    has_site = any(each.constraint.kind == "site" for each in gold.needed)
    found = [each for each in resolution.constraints if has_site or each.kind != "site"]
    right = [each for each in found if any(matches_gold(each, wanted) for wanted in gold.needed)]
    spare = [each for each in found if not each.hard and any(matches_gold(each, own) for own in gold.profile)]
    wrong = [each for each in found if each not in (*right, *spare)]
    missed = [wanted for wanted in gold.needed if not any(matches_gold(each, wanted) for each in right)]
    return GoldMatch(right, [] if gold.incomplete else wrong, missed, _find_intent_error(gold, resolution))


def _find_intent_error(gold: GoldLabels, resolution: Resolution) -> str | None:
    wanted, found = gold.intent, resolution.intent
    if resolution.questions:
        return f'asked "{resolution.questions[0].text}"'
    if wanted is None:
        return None
    if found.goal != wanted.goal:
        return f"took the goal for {found.goal!r}, not {wanted.goal!r}"
    said = " ".join([found.subject, *(value for each in resolution.constraints for value in each.texts)])
    if wanted.subject and not set(singular_words(wanted.subject)) & set(singular_words(said)):
        return f"looked for {found.subject!r}, not {wanted.subject!r}"
    return None
