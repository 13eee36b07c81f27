"""Compares extracted constraints with gold ones, allowing for differences in wording.

It reads `core.vocabulary`, so a change to those word lists changes the scores as well as the agent.
"""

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

# One site's filter is another's attribute or mode, so these kinds match one another.
_INTERCHANGEABLE_KINDS = {"attribute", "filter", "mode"}


def matches_gold(extracted: Constraint, gold: GoldPreference) -> bool:
    """Whether an extracted constraint means the same as the gold preference."""
    expected = gold.constraint
    if "site" in (extracted.kind, expected.kind):
        return extracted.kind == expected.kind and _same_site(extracted, expected)
    if gold.phrase:
        return any(_occurs_in_description(value, str(expected.value)) for value in extracted.texts)
    if extracted.kind != expected.kind and not {extracted.kind, expected.kind} <= _INTERCHANGEABLE_KINDS:
        return False
    if (extracted.op == "not") != (expected.op == "not"):
        return False
    if expected.kind == "episode":
        url = unquote_plus(str(extracted.value)).casefold()
        markers = gold.signs or [unquote_plus(str(expected.value))]
        return any(marker.casefold() in url for marker in markers)
    if expected.kind == "location" and route_end_of(expected.key) != route_end_of(extracted.key):
        return False
    return _same_value(extracted, gold)


def _same_site(extracted: Constraint, expected: Constraint) -> bool:
    """Also accepts a gold host with an extra suffix, such as "shop.com.com", since a benchmark may misspell one."""
    if not extracted.texts:
        return False
    return f"{site_of(str(expected.value))}.".startswith(f"{site_of(extracted.texts[0])}.")


def _same_value(extracted: Constraint, gold: GoldPreference) -> bool:
    expected, values = gold.constraint, extracted.texts
    if (expected_range := constraint_range(expected)) and (extracted_range := constraint_range(extracted)):
        return expected_range.equals(extracted_range)
    if len(values) != len(expected.texts):
        return False
    if len(values) > 1:
        return set(map(singular_words, values)) == set(map(singular_words, expected.texts))
    # A switch is named by its key: "in stock: yes" matches "availability: in stock".
    is_switch = is_true_value(values[0]) and not is_true_value(str(expected.value))
    value = extracted.key if is_switch else values[0]
    return any(_same_meaning(expected.kind, value, label) for label in (*expected.texts, *gold.spellings))


def _same_meaning(kind: str, value: str, label: str) -> bool:
    if label_equals_value(value, label):
        return True
    if kind == "sort":
        return parse_sort_order(value).field is not None and parse_sort_order(value) == parse_sort_order(label)
    if kind == "location":
        return contains_phrase(label, value)
    parse = {"terminal_action": parse_keep_destination, "mode": parse_travel_mode}.get(kind)
    return parse is not None and parse(value) is not None and parse(value) == parse(label)


def _occurs_in_description(value: str, phrase: str) -> bool:
    """Whether the phrase contains the value's words or all of its numbers, as "under 50 dollars" does for "$50"."""
    numbers = parse_numbers(value)
    return contains_phrase(phrase, value) or (bool(numbers) and set(numbers) <= set(parse_numbers(phrase)))


@dataclass(frozen=True)
class GoldMatch:
    """How a resolution compares with the gold labels."""

    right: list[Constraint]
    wrong: list[Constraint]
    missed: list[GoldPreference]
    intent_error: str | None
    """A wrong goal or subject, a needless question, or a missing one."""

    @property
    def is_correct(self) -> bool:
        return not (self.wrong or self.missed or self.intent_error)

    def describe(self) -> str:
        """Lists the errors or, if there are none, the correct constraints."""
        errors = [f"missed {preference.constraint.describe()}" for preference in self.missed]
        errors += [f"added {constraint.describe()}" for constraint in self.wrong]
        if self.intent_error:
            errors.append(self.intent_error)
        if errors:
            return "; ".join(errors)
        return "; ".join(constraint.describe() for constraint in self.right) or "it asked, as it had to"


def match_against_gold(gold: GoldLabels, resolution: Resolution) -> GoldMatch:
    """Sorts the resolution's constraints into right and wrong, and finds the gold ones that it missed.

    A soft constraint that is in the user's profile but not needed for this task counts as neither right nor wrong.
    """
    if gold.unanswerable:
        return GoldMatch([], [], [], None if resolution.questions else "it did not ask, though the history cannot say")
    scores_site = any(preference.constraint.kind == "site" for preference in gold.needed)
    extracted = [constraint for constraint in resolution.constraints if scores_site or constraint.kind != "site"]
    right = [constraint for constraint in extracted if _matches_any(constraint, gold.needed)]
    neutral = [constraint for constraint in extracted if not constraint.hard and _matches_any(constraint, gold.profile)]
    wrong = [constraint for constraint in extracted if constraint not in (*right, *neutral)]
    missed = [
        preference
        for preference in gold.needed
        if not any(matches_gold(constraint, preference) for constraint in right)
    ]
    return GoldMatch(right, [] if gold.incomplete else wrong, missed, _find_intent_error(gold, resolution))


def _matches_any(constraint: Constraint, preferences: list[GoldPreference]) -> bool:
    return any(matches_gold(constraint, preference) for preference in preferences)


def _find_intent_error(gold: GoldLabels, resolution: Resolution) -> str | None:
    expected, actual = gold.intent, resolution.intent
    if resolution.questions:
        return f'asked "{resolution.questions[0].text}"'
    if expected is None:
        return None
    if actual.goal != expected.goal:
        return f"took the goal for {actual.goal!r}, not {expected.goal!r}"
    extracted_text = " ".join(
        [actual.subject, *(value for constraint in resolution.constraints for value in constraint.texts)]
    )
    if expected.subject and not set(singular_words(expected.subject)) & set(singular_words(extracted_text)):
        return f"looked for {actual.subject!r}, not {expected.subject!r}"
    return None
