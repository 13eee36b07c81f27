"""Turns the constraints that a model proposes into real constraints and questions.

What the request states takes priority over the user's edits, which take priority over inferences. An inference is kept
only if it is grounded in the habit or the events that it cites.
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
from asusual.nodes.parsing.parts.constraints import stated_constraint

# A choice made on one day only is not applied unless the request refers to it.
MIN_UNSPOKEN_DAYS = 2
_BASIS_PRIORITY = ("stated", "alluded", "unspoken")
_KEYED_KINDS: tuple[ConstraintKind, ...] = ("attribute", "filter", "mode", "location")


def find_cited_page(proposal: ProposedConstraint, prompt: ExtractorPrompt) -> Constraint | None:
    """Returns the page that an `episode` proposal cites, or whose URL the user gave."""
    if earlier := _find_cited_previous(proposal, prompt):
        return earlier.model_copy(update={"key": "page"})
    # A trail's alias does not say which page is meant, so take the last one, which the trail led to.
    cited = [event for alias in proposal.cites for event in prompt.cited_events([alias])[-1:] if event.url]
    if cited:
        event = cited[0]
        titles = (other.title for other in prompt.cited_events(proposal.cites) if other.url == event.url)
        day = event.time.astimezone(prompt.request.now.tzinfo)
        return Constraint(
            kind="episode",
            key="page",
            value=event.url or "",
            title=next(filter(None, titles), None),
            source="history",
            confidence=0.8,
            evidence=[event.id],
            why=f"seen on {day:%A} {day.day} {day:%B %Y at %H:%M}",
        )
    user_text = " ".join([prompt.request.text, *prompt.request.answers.values()])
    for value in proposal.values:
        if value.startswith(("http://", "https://")) and value in user_text:
            return stated_constraint("episode", "page", value)
    return None


def _find_cited_previous(proposal: ProposedConstraint, prompt: ExtractorPrompt) -> Constraint | None:
    """Returns the previous request's constraint, if the proposal cites it and gives no different value."""
    proposed = constraint_from_proposal(proposal) if proposal.kind != "episode" else None
    for earlier in filter(None, map(prompt.previous_constraints.get, proposal.cites)):
        is_page = earlier.kind == "episode"
        if (
            earlier.kind != "site"
            and is_page == (proposal.kind == "episode")
            and (not proposed or has_same_value(proposed, earlier))
        ):
            return earlier.model_copy(update={"answered": False})
    return None


def _site_and_control(event: Event) -> tuple[str | None, str | None]:
    """Identifies where a value was entered. The same word typed into another field is a different choice."""
    return event.site, event.target.name if event.target else None


def _url_path(event: Event) -> str:
    return urlsplit(event.url or "").path


class ConstraintBuilder:
    """Grounds a model's proposals, and adds the resulting constraints and questions to a draft."""

    def __init__(self, prompt: ExtractorPrompt, draft: ResolutionDraft, site: str | None) -> None:
        self._prompt = prompt
        self._draft = draft
        self._site = site
        self._request = prompt.request
        self._habits = habits_for_site(site, prompt.evidence.habits)
        notes = find_site_notes(site, prompt.evidence)
        draft.choices = notes.choices if notes else []
        previous = [self._request.previous.request] if self._request.previous else []
        self._user_text = " ".join([self._request.text, *self._request.answers.values(), *previous])

    def build(self, proposals: Sequence[ProposedConstraint], questions: Sequence[ProposedQuestion]) -> None:
        """Adds what the request calls for, then the questions, and then the unspoken habits for choices still open."""
        ordered = sorted(proposals, key=lambda proposal: _BASIS_PRIORITY.index(proposal.basis))
        grounded = [(proposal, self._ground(proposal)) for proposal in ordered if proposal.kind != "episode"]
        for proposal, constraint in grounded:
            if constraint and proposal.basis != "unspoken":
                self._add(constraint)

        for question in questions:
            if question.kind != "site" and not self._draft.is_settled(question.kind, question.key):
                options = [Constraint(kind=question.kind, key=question.key, value=text) for text in question.options]
                self._draft.ask(question.kind, question.key, question.text, options)
        for proposal, constraint in grounded:
            if not constraint and proposal.basis != "unspoken":
                self._ask_instead(proposal)

        # Filtered before any is added, so that two unspoken values for one key do not block each other.
        unspoken = [
            constraint
            for proposal, constraint in grounded
            if constraint and proposal.basis == "unspoken"
            if not self._draft.is_settled(constraint.kind, constraint.key)
        ]
        for constraint in unspoken:
            self._add(constraint)
        self._add_sort_direction()

    def add_overlooked_answers(self, subject: str) -> None:
        """Adds constraints for the user's answers that the model left out. Kind and key come from the question's id."""
        used = " ".join([subject, *(constraint.describe() for constraint in self._draft.constraints)])
        for question_id, answer in self._request.answers.items():
            prefix, _, key = question_id.replace("-", " ").partition(" ")
            kind = next((kind for kind in _KEYED_KINDS if kind == prefix), None)
            if kind and key and not contains_all_words(used, answer) and not self._draft.is_settled(kind, key):
                self._draft.ask(kind, key, f"Which {key} do you want?")

    def _ground(self, proposal: ProposedConstraint) -> Constraint | None:
        """Returns the constraint for a proposal, or None if neither the user's words nor the history supports it."""
        if earlier := _find_cited_previous(proposal, self._prompt):
            return earlier
        proposed = constraint_from_proposal(proposal)
        habit = self._cited_habit(proposal, proposed)
        if proposed is None and habit:
            proposed = constraint_from_habit(habit, hard=True)
        if proposed is None:
            return None
        if self._is_answer(proposed, proposal) or (
            proposal.basis == "stated" and is_stated_in_request(proposed, proposal.words, self._user_text)
        ):
            return self._as_stated(proposed, proposal, habit)
        hard = proposal.basis != "unspoken"
        if habit and has_real_rival(habit):
            return None
        inferred = self._from_habit(habit, hard=hard) if habit else self._from_events(proposed, proposal, hard=hard)
        return self._after_edits(inferred) if inferred else None

    def _cited_habit(self, proposal: ProposedConstraint, proposed: Constraint | None) -> Habit | None:
        """Returns the habit that the proposal cites, unless the proposal gives a different value."""
        for habit in filter(None, map(self._prompt.habits.get, proposal.cites)):
            usual = constraint_from_habit(habit, hard=True)
            agrees = proposed is None or has_same_value(proposed, usual)
            # "At least 4" says the same as a habit whose label is "4 stars and up".
            if proposed and not agrees and (proposed.op == "not") == (usual.op == "not"):
                agrees = all(contains_all_words(usual.describe(), text) for text in proposed.texts)
            if agrees and habit.kind != "site":
                return habit
        return None

    def _is_answer(self, proposed: Constraint, proposal: ProposedConstraint) -> bool:
        """Returns whether the value comes from the user's answer to a question, rather than from the request."""
        answers = self._request.answers
        if answers.get(constraint_id(proposed.kind, proposed.key)):
            return proposal.basis == "stated" or all(
                contains_all_words(self._user_text, text) for text in proposed.texts
            )
        quoted = proposal.words or proposed.texts[0]
        return not contains_all_words(self._request.text, quoted) and any(
            contains_all_words(answer, quoted) for answer in answers.values()
        )

    def _as_stated(self, proposed: Constraint, proposal: ProposedConstraint, habit: Habit | None) -> Constraint:
        cited = [event for event in self._prompt.cited_events(proposal.cites) if event.site == self._site]
        stated = with_via(proposed, self._draft.choices, cited)
        if habit and habit.site == self._site and has_same_value(proposed, constraint_from_habit(habit, hard=True)):
            stated.via = stated.via or habit.via
        update: dict[str, object] = {"source": "request", "why": "you said so", "evidence": [], "confidence": 1.0}
        if self._is_answer(proposed, proposal):
            # The answer is remembered in place of the habit that left the question open.
            split_ids = (
                other.id
                for other in self._habits
                if other.split and is_same_choice(proposed.kind, proposed.key, other.kind, other.key)
            )
            habit_id = next(split_ids, None)
            update |= {"source": "user", "answered": True, "why": "your answer", "habit_id": habit_id}
        return stated.model_copy(update=update)

    def _from_habit(self, habit: Habit, *, hard: bool) -> Constraint:
        constraint = constraint_from_habit(habit, hard=hard)
        is_here = habit.site and self._site and is_on_sites(self._site, [habit.site])
        return constraint if is_here else with_via(constraint, self._draft.choices, [])

    def _from_events(self, proposed: Constraint, proposal: ProposedConstraint, *, hard: bool) -> Constraint | None:
        grounding = ground_in_events(proposed, self._prompt.cited_events(proposal.cites), self._user_text)
        if grounding is None:
            return None
        constraint, events = grounding
        days = self._count_days(constraint, events)
        if not hard and days < MIN_UNSPOKEN_DAYS:
            return None
        provenance = {
            "source": "history",
            "hard": hard,
            "evidence": [event.id for event in events],
            "confidence": round(days / (days + 1), 2),
            "why": f"on {days} days in your history" if days > 1 else "once in your history",
        }
        on_site = [event for event in events if event.site == self._site]
        return with_via(constraint, self._draft.choices, on_site).model_copy(update=provenance)

    def _count_days(self, constraint: Constraint, cited: list[Event]) -> int:
        """Counts the days on which the user chose this value.

        A model often cites one example of many, so every event that it was shown for the same control counts too.
        """
        events = list(cited)
        if constraint.op in ("eq", "in"):
            controls = set(map(_site_and_control, cited))
            shown = [event for event in self._prompt.shown_events() if _site_and_control(event) in controls]
            if grounding := ground_in_events(constraint, shown, self._user_text):
                events += grounding.events
        repeats = [repeat for event in events for repeat in self._prompt.repeats.get(event.id, [])]
        return len({event.time.date() for event in (*events, *repeats)})

    def _after_edits(self, inferred: Constraint) -> Constraint | None:
        """Replaces an inference with the user's edit of that choice, or with a counted habit that has the same value.

        Returns None if the habit is split between values, or if the user has switched it off.
        """
        if inferred.source != "history":
            return inferred
        for habit in self._habits:
            is_edited = habit.source == "user" and (habit.scope != "topic" or self._request_names_topic(habit))
            is_counted = not inferred.habit_id and has_same_value(inferred, constraint_from_habit(habit, hard=True))
            same_key = is_same_choice(inferred.kind, inferred.key, habit.kind, habit.key)
            if habit.enabled and same_key and (is_edited or is_counted):
                if has_real_rival(habit):
                    return inferred if self._is_settled_on_its_page(inferred, habit) else None
                return self._from_habit(habit, hard=inferred.hard)
        return None if repeats_disabled_habit(inferred, self._habits) else inferred

    def _is_settled_on_its_page(self, inferred: Constraint, habit: Habit) -> bool:
        """Returns whether the inferred value is consistent on one page, and its rivals were all chosen on other pages.

        Habits are counted per site, so two lists that are each sorted their own way look like one split habit.
        """
        shown = [event for event in self._prompt.shown_events() if event.site == habit.site]
        cited = [event for event in shown if event.id in inferred.evidence]
        pages = {_url_path(event) for event in cited}
        if len(pages) != 1 or len({event.time.date() for event in cited}) < MIN_SUPPORT:
            return False
        rivals = [candidate for candidate in candidate_constraints(habit) if not has_same_value(candidate, inferred)]
        groundings = [ground_in_events(rival, shown, self._user_text) for rival in rivals]
        return all(grounding and pages.isdisjoint(map(_url_path, grounding.events)) for grounding in groundings)

    def _request_names_topic(self, habit: Habit) -> bool:
        return any(contains_all_words(self._request.text, topic) for topic in habit.topics)

    def _add(self, new: Constraint) -> None:
        """Adds a constraint unless it repeats or contradicts an earlier one.

        A key may have several values from the same source, such as two amenities.
        """
        for old in self._draft.constraints:
            if is_same_choice(new.kind, new.key, old.kind, old.key):
                may_coexist = new.source == old.source == "request" or (
                    new.kind in ("attribute", "filter") and (new.source == old.source or new.op == "not")
                )
                if not may_coexist or (has_same_value(new, old) and new.key.casefold() == old.key.casefold()):
                    return
        # A terminal action is always hard, even if inferred: without it the task is not done.
        self._draft.add(new.model_copy(update={"hard": new.hard or new.kind == "terminal_action"}))

    def _ask_instead(self, proposal: ProposedConstraint) -> None:
        """Asks for a value that the request calls for, because the model's proposal was not grounded."""
        if habit := self._cited_habit(proposal, constraint_from_proposal(proposal)):
            if not self._draft.is_settled(habit.kind, habit.key):
                text = f"Your history does not settle your usual {habit.key.lower()}. Which do you want?"
                self._draft.ask(habit.kind, habit.key, text, candidate_constraints(habit), habit.id)
            return
        key = proposal.key.strip() or proposal.kind.replace("_", " ")
        if not self._draft.is_settled(proposal.kind, key):
            is_quoted = contains_all_words(self._request.text, proposal.words)
            text = f'What {key} do you mean by "{proposal.words}"?' if is_quoted else f"Which {key} do you want?"
            self._draft.ask(proposal.kind, key, text)

    def _add_sort_direction(self) -> None:
        """Adds the direction that goes with a habitual sort. The model is shown the two as one habit."""
        sort = next((constraint for constraint in self._draft.constraints if constraint.kind == "sort"), None)
        habit = next((habit for habit in self._habits if sort and habit.id == sort.habit_id), None)
        if sort and habit and (direction := find_sort_direction(habit, self._habits)):
            self._draft.add(constraint_from_habit(direction, hard=sort.hard))
