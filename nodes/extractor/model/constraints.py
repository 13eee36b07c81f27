"""Turns the preferences in a model's reading into constraints and questions.

What the request states beats the user's edits, which beat what is inferred. An inference is kept only if the habit or
the events that it cites bear it out.
"""

from collections.abc import Sequence
from urllib.parse import urlsplit

from asusual.core.constraints import Constraint
from asusual.core.events import Event
from asusual.core.habits import ConstraintKind, Habit
from asusual.core.text.matching import contains_all_words
from asusual.core.web.sites import is_on_sites
from asusual.memory.habits.dominant_values import MIN_SUPPORT
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.common.disabled_habits import repeats_disabled_habit
from asusual.nodes.common.habits import (
    candidate_constraints,
    constraint_from_habit,
    find_sort_direction,
    habits_for_site,
)
from asusual.nodes.extractor.draft import ResolutionDraft, constraint_id
from asusual.nodes.extractor.model.grounding import (
    constraint_from_proposal,
    ground_in_events,
    has_same_value,
    is_stated_in_request,
    with_via,
)
from asusual.nodes.extractor.model.prompt import ExtractorPrompt, has_real_rival
from asusual.nodes.extractor.model.reply import ProposedConstraint, ProposedQuestion
from asusual.nodes.extractor.model.sites import find_site_notes

# A choice made on one day only is not applied unless the request refers to it.
MIN_UNSPOKEN_DAYS = 2
_BASIS_PRIORITY = ("stated", "alluded", "unspoken")
_KEYED_KINDS: tuple[ConstraintKind, ...] = ("attribute", "filter", "mode", "location")


def find_cited_page(preference: ProposedConstraint, prompt: ExtractorPrompt) -> Constraint | None:
    """The page that an `episode` preference cites, or whose address the user gave."""
    if earlier := _find_cited_previous(preference, prompt):
        return earlier.model_copy(update={"key": "page"})
    # A trail's alias leaves the page open; its last page is the one that it led to.
    cited = [event for alias in preference.cites for event in prompt.cited_events([alias])[-1:] if event.url]
    if cited:
        event = cited[0]
        title = next(
            filter(None, (it.title for it in prompt.cited_events(preference.cites) if it.url == event.url)), None
        )
        day = event.time.astimezone(prompt.request.now.tzinfo)
        return Constraint(
            kind="episode",
            key="page",
            value=event.url or "",
            title=title,
            source="history",
            confidence=0.8,
            evidence=[event.id],
            why=f"seen on {day:%A} {day.day} {day:%B %Y at %H:%M}",
        )
    said = " ".join([prompt.request.text, *prompt.request.answers.values()])
    url = next((text for text in preference.values if text.startswith(("http://", "https://")) and text in said), None)
    return Constraint(kind="episode", key="page", value=url, source="request", why="you said so") if url else None


def _find_cited_previous(preference: ProposedConstraint, prompt: ExtractorPrompt) -> Constraint | None:
    """The last request's constraint, if the preference cites it and gives no other value."""
    given = constraint_from_proposal(preference) if preference.kind != "episode" else None
    for each in filter(None, map(prompt.previous_constraints.get, preference.cites)):
        is_page = each.kind == "episode"
        if (
            each.kind != "site"
            and is_page == (preference.kind == "episode")
            and (not given or has_same_value(given, each))
        ):
            return each.model_copy(update={"answered": False})
    return None


def _site_and_control(event: Event) -> tuple[str | None, str | None]:
    """The site and the control: the same word typed into another field is another choice."""
    return event.site, event.target.name if event.target else None


def _url_path(event: Event) -> str:
    return urlsplit(event.url or "").path


class ConstraintBuilder:
    def __init__(self, prompt: ExtractorPrompt, draft: ResolutionDraft, site: str | None) -> None:
        self._prompt, self._draft, self._site, self._request = prompt, draft, site, prompt.request
        self._habits = habits_for_site(site, prompt.evidence.habits)
        notes = find_site_notes(site, prompt.evidence)
        draft.choices = notes.choices if notes else []
        previous = [self._request.previous.request] if self._request.previous else []
        self._said = " ".join([self._request.text, *self._request.answers.values(), *previous])

    def build(self, preferences: Sequence[ProposedConstraint], queries: Sequence[ProposedQuestion]) -> None:
        ordered = sorted(preferences, key=lambda each: _BASIS_PRIORITY.index(each.basis))
        found = [(each, self._constraint(each)) for each in ordered if each.kind != "episode"]
        for preference, constraint in found:
            if constraint and preference.basis != "unspoken":
                self._add(constraint)
        for query in queries:
            if query.kind != "site" and not self._draft.is_settled(query.kind, query.key):
                options = [Constraint(kind=query.kind, key=query.key, value=option) for option in query.options]
                self._draft.ask(query.kind, query.key, query.text, options)
        for preference, constraint in found:
            if not constraint and preference.basis != "unspoken":
                self._ask_instead(preference)
        unspoken = [constraint for preference, constraint in found if constraint and preference.basis == "unspoken"]
        for constraint in [each for each in unspoken if not self._draft.is_settled(each.kind, each.key)]:
            self._add(constraint)
        self._add_direction()

    def add_overlooked_answers(self, subject: str) -> None:
        used = " ".join([subject, *(each.describe() for each in self._draft.constraints)])
        for id, answer in self._request.answers.items():
            prefix, _, key = id.replace("-", " ").partition(" ")
            kind = next((kind for kind in _KEYED_KINDS if kind == prefix), None)
            if kind and key and not contains_all_words(used, answer) and not self._draft.is_settled(kind, key):
                self._draft.ask(kind, key, f"Which {key} do you want?")

    def _constraint(self, preference: ProposedConstraint) -> Constraint | None:
        if earlier := _find_cited_previous(preference, self._prompt):
            return earlier
        given = constraint_from_proposal(preference)
        habit = self._cited_habit(preference, given)
        given = given or (constraint_from_habit(habit, hard=True) if habit else None)
        if given is None:
            return None
        if self._is_answer(given, preference) or (
            preference.basis == "stated" and is_stated_in_request(given, preference.words, self._said)
        ):
            return self._stated(given, preference, habit)
        hard = preference.basis != "unspoken"
        if habit and has_real_rival(habit):
            return None
        inferred = self._from_habit(habit, hard=hard) if habit else self._from_events(given, preference, hard=hard)
        return inferred and self._after_edits(inferred)

    def _cited_habit(self, preference: ProposedConstraint, given: Constraint | None) -> Habit | None:
        """The habit that the preference cites, unless it gives another value than the habit's."""
        for habit in filter(None, map(self._prompt.habits.get, preference.cites)):
            own = constraint_from_habit(habit, hard=True)
            agrees = given is None or has_same_value(given, own)
            # "At least 4" says the same as a habit whose label is "4 stars and up".
            if given and not agrees and (given.op == "not") == (own.op == "not"):
                agrees = all(contains_all_words(own.describe(), text) for text in given.texts)
            if agrees and habit.kind != "site":
                return habit
        return None

    def _is_answer(self, given: Constraint, preference: ProposedConstraint) -> bool:
        answers = self._request.answers
        if answers.get(constraint_id(given.kind, given.key)):
            return preference.basis == "stated" or all(contains_all_words(self._said, text) for text in given.texts)
        quoted = preference.words or given.texts[0]
        return not contains_all_words(self._request.text, quoted) and any(
            contains_all_words(it, quoted) for it in answers.values()
        )

    def _stated(self, given: Constraint, preference: ProposedConstraint, habit: Habit | None) -> Constraint:
        cited = [event for event in self._prompt.cited_events(preference.cites) if event.site == self._site]
        stated = with_via(given, self._draft.choices, cited)
        if habit and habit.site == self._site and has_same_value(given, constraint_from_habit(habit, hard=True)):
            stated.via = stated.via or habit.via
        update: dict[str, object] = {"source": "request", "why": "you said so", "evidence": [], "confidence": 1.0}
        if self._is_answer(given, preference):
            # The answer is remembered in place of the habit that left the question open.
            split = (it for it in self._habits if it.split and is_same_choice(given.kind, given.key, it.kind, it.key))
            habit_id = next((it.id for it in split), None)
            update |= {"source": "user", "answered": True, "why": "your answer", "habit_id": habit_id}
        return stated.model_copy(update=update)

    def _from_habit(self, habit: Habit, *, hard: bool) -> Constraint:
        constraint = constraint_from_habit(habit, hard=hard)
        is_here = habit.site and self._site and is_on_sites(self._site, [habit.site])
        return constraint if is_here else with_via(constraint, self._draft.choices, [])

    def _from_events(self, given: Constraint, preference: ProposedConstraint, *, hard: bool) -> Constraint | None:
        if (support := ground_in_events(given, self._prompt.cited_events(preference.cites), self._said)) is None:
            return None
        constraint, events = support
        # A model often cites one example of many, so the count is taken over all that it was shown of the same kind.
        places = set(map(_site_and_control, events))
        shown = [event for line in self._prompt.lines.values() for event in line if _site_and_control(event) in places]
        wider = ground_in_events(constraint, shown, self._said) if constraint.op in ("eq", "in") else None
        counted = [*events, *(wider[1] if wider else [])]
        days = len({it.time.date() for event in counted for it in (event, *self._prompt.repeats.get(event.id, []))})
        if not hard and days < MIN_UNSPOKEN_DAYS:
            return None
        grounds = {
            "source": "history",
            "hard": hard,
            "evidence": [event.id for event in events],
            "confidence": round(days / (days + 1), 2),
            "why": f"on {days} days in your history" if days > 1 else "once in your history",
        }
        here = [event for event in events if event.site == self._site]
        return with_via(constraint, self._draft.choices, here).model_copy(update=grounds)

    def _after_edits(self, inferred: Constraint) -> Constraint | None:
        """An inference gives way to the user's edit of that habit, and to the counts if they say the same."""
        if inferred.source != "history":
            return inferred
        for habit in self._habits:
            edited = habit.source == "user" and (habit.scope != "topic" or self._is_about(habit))
            counted = not inferred.habit_id and has_same_value(inferred, constraint_from_habit(habit, hard=True))
            same_key = is_same_choice(inferred.kind, inferred.key, habit.kind, habit.key)
            if habit.enabled and same_key and (edited or counted):
                if has_real_rival(habit):
                    return inferred if self._is_settled_on_its_page(inferred, habit) else None
                return self._from_habit(habit, hard=inferred.hard)
        return None if repeats_disabled_habit(inferred, self._habits) else inferred

    def _is_settled_on_its_page(self, inferred: Constraint, habit: Habit) -> bool:
        """Counted over a site, two lists that are each sorted their own way look like one habit that is split."""
        shown = [event for line in self._prompt.lines.values() for event in line if event.site == habit.site]
        cited = [event for event in shown if event.id in inferred.evidence]
        pages = {_url_path(event) for event in cited}
        if len(pages) != 1 or len({event.time.date() for event in cited}) < MIN_SUPPORT:
            return False
        rivals = [each for each in candidate_constraints(habit) if not has_same_value(each, inferred)]
        found = [ground_in_events(rival, shown, self._said) for rival in rivals]
        return all(each and pages.isdisjoint(map(_url_path, each[1])) for each in found)

    def _is_about(self, habit: Habit) -> bool:
        return any(contains_all_words(self._request.text, topic) for topic in habit.topics)

    def _add(self, new: Constraint) -> None:
        """One key may hold several values from one source, such as two amenities. A rival for it may not."""
        for old in self._draft.constraints:
            if is_same_choice(new.kind, new.key, old.kind, old.key):
                several = new.source == old.source == "request" or (
                    new.kind in ("attribute", "filter") and (new.source == old.source or new.op == "not")
                )
                if not several or (has_same_value(new, old) and new.key.casefold() == old.key.casefold()):
                    return
        # A run that was to act on an item is not done without the action, however the action was inferred.
        self._draft.add(new.model_copy(update={"hard": new.hard or new.kind == "terminal_action"}))

    def _ask_instead(self, preference: ProposedConstraint) -> None:
        """The request does call for something here, so a value that was dropped must not pass in silence."""
        if habit := self._cited_habit(preference, constraint_from_proposal(preference)):
            if not self._draft.is_settled(habit.kind, habit.key):
                text = f"Your history does not settle your usual {habit.key.lower()}. Which do you want?"
                self._draft.ask(habit.kind, habit.key, text, candidate_constraints(habit), habit.id)
            return
        key = preference.key.strip() or preference.kind.replace("_", " ")
        if not self._draft.is_settled(preference.kind, key):
            is_quoted = contains_all_words(self._request.text, preference.words)
            text = f'What {key} do you mean by "{preference.words}"?' if is_quoted else f"Which {key} do you want?"
            self._draft.ask(preference.kind, key, text)

    def _add_direction(self) -> None:
        """The model is shown a sort and its direction as one habit."""
        sort = next((each for each in self._draft.constraints if each.kind == "sort"), None)
        habit = next((each for each in self._habits if sort and each.id == sort.habit_id), None)
        if sort and habit and (direction := find_sort_direction(habit, self._habits)):
            self._draft.add(constraint_from_habit(direction, hard=sort.hard))
