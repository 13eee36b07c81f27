"""Which of the user's statements and exclusions reach a request, and what they do to its constraints."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Intent, Request, Resolution, Wanted
from asusual.core.execution import Job
from asusual.core.habits import ConstraintKind, Habit
from asusual.core.text.matching import contains_phrase, either_contains, singular_words, singularise
from asusual.core.vocabulary import contains_listed_phrase
from asusual.core.web.sites import is_on_sites
from asusual.memory.habits.scope import MIN_SAME_KIND_SIMILARITY, habit_applies_to
from asusual.memory.profile.statements import canonical_key, habit_value_texts, merge_statements, new_statement
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.common.habits import constraint_from_habit, habits_for_site, habits_for_slot
from asusual.nodes.extractor.draft import ResolutionDraft
from asusual.nodes.parsing.parts.slots import PreferenceSlot, slot_from_name, value_type_of
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.parsing.scanner import compile_pattern
from asusual.tools.embedder import Embedder

# A shared word makes any two names alike, so more is asked: "coffee beans" are coffee, but a "shoe rack" is no shoe.
MIN_MODIFIER_SIMILARITY = 0.8
# A whole class, such as "clothing", is further from its members than they are from each other.
MIN_CATEGORY_SIMILARITY = 0.5

_ITEM_GOALS = ("list", "open", "act")


def is_exclusion(habit: Habit) -> bool:
    return habit.source == "user" and habit.op == "not"


def scope_to_subject(statements: Sequence[Habit], subject: str) -> list[Habit]:
    """In "find headphones, I prefer Sony" the liking is for headphones."""
    return [
        new_statement(each.said or "", each.key, each.value, op=each.op, topics=[subject], site=each.site)
        if subject
        and each.kind == "attribute"
        and each.op != "not"
        and not each.topics
        and each.key in ("brand", "size")
        else each
        for each in statements
    ]


class StatementMatcher:
    """The user's own word on one request. `habits` are all that were retrieved for it."""

    def __init__(self, request: Request, intent: Intent, habits: Sequence[Habit], embedder: Embedder) -> None:
        self._intent, self._habits, self._embedder = intent, habits, embedder
        self._subjects = [each for each in (intent.subject, *(item.subject for item in intent.items)) if each.strip()]
        self._slots = [*parse_request(request.text).slots, *(slot_from_name(need.key) for need in request.needs)]

    def statements(self) -> list[Habit]:
        """For each choice, the statement that is closest to the subject; among equals, the latest."""
        own = [each for each in self._habits if each.source == "user" and each.enabled and not is_exclusion(each)]
        ranked = [
            (self._closeness(each), bool(each.site), _last_seen_timestamp(each), each)
            for each in own
            if each.kind != "site"
        ]
        winners: list[Habit] = []
        for closeness, _, _, habit in sorted(ranked, key=lambda it: it[:3], reverse=True):
            is_settled = habit.key != "feature" and any(_same_key(habit, other) for other in winners)
            if closeness and not is_settled:
                winners.append(habit)
        exclusions = self._exclusions()
        return [
            habit
            for habit in winners
            if habit.said
            and not any(
                _is_named_in(it, habit_value_texts(habit)) and _last_seen_timestamp(it) > _last_seen_timestamp(habit)
                for it in exclusions
            )
        ]

    def exclusions(self) -> list[Habit]:
        """Without those that a later liking has lifted for this subject."""
        liked = [value for habit in self.statements() for value in habit_value_texts(habit)]
        return [each for each in self._exclusions() if not _is_named_in(each, liked)]

    def habits(self) -> list[Habit]:
        """The habits for an extractor that takes them as they come. Exclusions fill only a slot that asks for them."""
        statements = self.statements()
        others = [
            each
            for each in self._habits
            if each.kind == "site" or not (each.said or is_exclusion(each))
            if each.source != "user" or not any(_same_key(each, it) for it in statements)
        ]
        avoided = [
            each.model_copy(update={"key": slot.name})
            for slot in self._slots
            for each in self.exclusions()
            if slot.value_type == "avoid" and each.kind != "site"
        ]
        return [*(each.model_copy(update={"scope": "everywhere"}) for each in (*statements, *avoided)), *others]

    def _exclusions(self) -> list[Habit]:
        def reaches(habit: Habit) -> bool:
            named = any(contains_phrase(subject, topic) for subject in self._subjects for topic in habit.topics)
            return habit.scope != "topic" or named or self._nearness(habit) > 0

        return [each for each in self._habits if each.enabled and is_exclusion(each) and reaches(each)]

    def _closeness(self, habit: Habit) -> float:
        """From 0, if it does not reach the request, to 1, if it is about this very thing."""
        slots = [slot for slot in self._slots if self._alludes(slot, habit)]
        if habit.scope == "topic":
            if any(contains_phrase(slot.name, topic) for slot in slots for topic in habit.topics):
                return 1.0
            return self._nearness(habit) or (
                MIN_CATEGORY_SIMILARITY if _has_implied_topic(habit) and self._overrules(habit) else 0.0
            )
        # "My size is 9" and "I like Sony" do not say for what, so they wait until the choice comes up.
        waits = habit.said and not habit.site and habit.kind in ("attribute", "location")
        is_subject = any(singular_words(subject)[-1:] == singular_words(habit.key)[-1:] for subject in self._subjects)
        is_start = habit.kind == "location" and self._intent.goal == "form" and habit.key == "home"
        return 0.1 if not waits or slots or is_subject or is_start or self._overrules(habit) else 0.0

    def _alludes(self, slot: PreferenceSlot, habit: Habit) -> bool:
        # A waist is no answer to "my size", nor a postcode to "my airport".
        if value_type_of(habit.key) in ("place", "size") and habit.key not in ("home", "size") and not habit.topics:
            return either_contains(habit.key, slot.name)
        return bool(habits_for_slot(slot, [habit], self._embedder))

    def _overrules(self, statement: Habit) -> bool:
        """The history has a habit for the same choice here. A size in letters is not the same as one in figures."""
        return any(
            habit.source == "history"
            and _same_key(statement, habit)
            and _has_digits(habit) == _has_digits(statement)
            and any(habit_applies_to(habit, subject, self._embedder) for subject in self._subjects)
            for habit in self._habits
        )

    def _nearness(self, habit: Habit) -> float:
        least = MIN_CATEGORY_SIMILARITY if _has_implied_topic(habit) else MIN_SAME_KIND_SIMILARITY
        pairs = ((subject, topic) for subject in self._subjects for topic in habit.topics)
        return max((self._likeness(subject, topic, least) for subject, topic in pairs), default=0.0)

    def _likeness(self, subject: str, topic: str, least: float) -> float:
        name = compile_pattern(r" @prepositions .*").sub("", subject)
        if singular_words(name)[-len(singular_words(topic)) :] == singular_words(topic):
            return 1.0
        # Plurals are all somewhat alike: "shoes" is nearer to "jeans" than "shoe" is.
        one, other = self._embedder.embed([name, singularise(topic)])
        cosine = min(float(one @ other), 0.99)
        if singular_words(name)[-1:] == singular_words(topic)[-1:]:
            return max(cosine, least)
        return cosine if cosine >= (MIN_MODIFIER_SIMILARITY if contains_phrase(name, topic) else least) else 0.0


def report_unapplied_statements(resolution: Resolution, reach: StatementMatcher) -> None:
    """A statement that comes with a task may bear on it in a way that no rule sees: "I'm vegan, show me boots"."""
    reaching = {each.id for each in (*reach.statements(), *reach.exclusions())}
    for each in resolution.statements:
        if each.id in reaching or each.kind == "site" or not each.enabled:
            continue
        if each.topics and _has_implied_topic(each):
            resolution.intent.not_understood.append(each.said or "")
        else:
            resolution.notices.append(f"I took “{each.said}” to be about something other than this task.")


def apply_statements(resolution: Resolution, request: Request, habits: Sequence[Habit], embedder: Embedder) -> None:
    """Whatever the extractor made of them: a statement beats an inference, and an exclusion is added."""
    intent = resolution.intent
    known = merge_statements(habits, resolution.statements)
    if intent.goal in ("recall", "none") or not any(each.said or is_exclusion(each) for each in known):
        return
    site = next((each.texts[0] for each in resolution.constraints if each.kind == "site" and each.op != "not"), None)
    reach = StatementMatcher(request, intent, habits_for_site(site, known), embedder)
    statements, exclusions = reach.statements(), reach.exclusions()
    ended = {each.id for each in habits if each not in known} - {each.id for each in statements}
    draft = ResolutionDraft(request)
    draft.questions, draft.notices = resolution.questions, resolution.notices
    for constraint in resolution.constraints:
        is_inferred = constraint.source == "history" or (constraint.habit_id and not constraint.answered)
        statement = next((each for each in statements if is_inferred and _decides(each, constraint)), None)
        if statement and constraint.op != "not" and constraint.texts != habit_value_texts(statement):
            if not any(each.habit_id == statement.id for each in draft.constraints):
                draft.constraints.append(_constraint_with_id(statement, hard=constraint.hard, id=constraint.id))
        elif is_inferred and (excluded := _find_exclusion(constraint, exclusions)):
            _report_excluded_habit(constraint, excluded, draft)
        elif not (is_inferred and constraint.habit_id in ended):
            draft.constraints.append(constraint)
    told = {each.id for each in resolution.statements}
    for constraint in draft.constraints:
        constraint.hard |= constraint.habit_id in told and constraint.kind != "sort"
    if intent.goal in _ITEM_GOALS or (
        not intent.read_only and (intent.subject or intent.items or intent.goal == "revisit")
    ):
        for exclusion in exclusions:
            _apply_exclusion(exclusion, intent, draft)
    resolution.constraints, resolution.questions = draft.constraints, draft.questions


def find_exclusion_for_item(title: str, job: Job, habits: Sequence[Habit], embedder: Embedder) -> Habit | None:
    """The exclusion that an item's title names. It holds in any task, also one whose constraints do not list it."""
    named = [
        each
        for each in habits
        if is_exclusion(each) and each.kind != "site" and _is_named_in(each, _strip_negated([title]))
    ]
    intent = job.intent.model_copy(update={"items": [*job.intent.items, Wanted(subject=title)]})
    liked = [each for each in habits if each.said and not is_exclusion(each)]
    reaching = StatementMatcher(job.request, intent, [*named, *liked], embedder).exclusions() if named else []
    return next((each for each in reaching if not _is_asked_for(each, job.intent, job.constraints)), None)


def _is_asked_for(exclusion: Habit, intent: Intent, constraints: Sequence[Constraint]) -> bool:
    own = (each for each in constraints if each.source != "history" and (each.answered or not each.habit_id))
    asked = [text for each in own if each.op != "not" and each.kind not in ("site", "episode") for text in each.texts]
    return _is_named_in(
        exclusion, _strip_negated([*asked, intent.subject, *intent.outcomes, *(it.subject for it in intent.items)])
    )


def _strip_negated(texts: Sequence[str]) -> list[str]:
    """There are no nuts in "nut-free bars" or "bars without nuts"."""
    return [compile_pattern(r"\w+[ -]free\b|@excluding .*").sub("", text) for text in texts]


def _constraint_with_id(habit: Habit, *, hard: bool, id: str = "") -> Constraint:
    return constraint_from_habit(habit, hard=hard).model_copy(update={"id": id})


def _find_exclusion(constraint: Constraint, exclusions: Sequence[Habit]) -> Habit | None:
    if constraint.op == "not" or constraint.kind == "episode":
        return None
    if constraint.kind == "site":
        sites = (each for each in exclusions if each.kind == "site")
        return next(
            (it for it in sites if any(is_on_sites(host, habit_value_texts(it)) for host in constraint.texts)), None
        )
    return next((each for each in exclusions if each.kind != "site" and _is_named_in(each, constraint.texts)), None)


def _report_excluded_habit(usual: Constraint, exclusion: Habit, draft: ResolutionDraft) -> None:
    excluded = ", ".join(habit_value_texts(exclusion))
    reason = f"Your usual {usual.key} is {' or '.join(usual.texts)}, but you have ruled out {excluded}."
    if usual.hard:
        draft.ask(usual.kind, usual.key, f"{reason} Which do you want?")
    else:
        draft.notices.append(reason)


def _apply_exclusion(exclusion: Habit, intent: Intent, draft: ResolutionDraft) -> None:
    if exclusion.kind == "site":
        return
    if _is_asked_for(exclusion, intent, draft.constraints):
        draft.notices.append(
            f"You have ruled out {', '.join(habit_value_texts(exclusion))}, but this request asks for it."
        )
        return
    # No page proves that a list of any other kind of thing is free of nuts, so only looking does not depend on it.
    hard = (
        not intent.read_only
        or exclusion.scope == "topic"
        or contains_listed_phrase(exclusion.key, "history_text.name_keys")
    )
    same = [each for each in draft.constraints if each.op == "not" and _is_named_in(exclusion, each.texts)]
    for constraint in same:
        constraint.hard |= hard
    if not same:
        draft.add(_constraint_with_id(exclusion, hard=hard), about="not" if exclusion.key != "exclude" else "")


def _decides(statement: Habit, constraint: Constraint) -> bool:
    return statement.key != "feature" and _is_same_or_similar_choice(
        statement.kind, statement.key, constraint.kind, constraint.key
    )


def _same_key(one: Habit, other: Habit) -> bool:
    return "not" not in (one.op, other.op) and _is_same_or_similar_choice(one.kind, one.key, other.kind, other.key)


def _is_same_or_similar_choice(kind: ConstraintKind, key: str, other_kind: ConstraintKind, other_key: str) -> bool:
    is_keyed = {kind, other_kind} <= {"attribute", "filter"}
    is_alike = canonical_key(key) == canonical_key(other_key) or singular_words(other_key)[
        -len(singular_words(key)) :
    ] == singular_words(key)
    return is_same_choice(kind, key, other_kind, other_key) or (is_keyed and is_alike)


def _is_named_in(exclusion: Habit, texts: Sequence[str]) -> bool:
    return any(contains_phrase(text, value) for text in texts for value in habit_value_texts(exclusion))


def _has_implied_topic(habit: Habit) -> bool:
    """Its scope is not in the user's words, as "clothing" is not in "I wear a medium"."""
    return bool(habit.said) and not any(contains_phrase(habit.said or "", topic) for topic in habit.topics)


def _has_digits(habit: Habit) -> bool:
    return any(map(str.isdigit, "".join(habit_value_texts(habit))))


def _last_seen_timestamp(habit: Habit) -> float:
    return habit.last_seen.timestamp() if habit.last_seen else 0.0
