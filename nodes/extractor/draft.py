"""Collects the constraints, questions and notices of a resolution while an extractor builds it."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Question, Request, SiteCandidate
from asusual.core.habits import ConstraintKind, SiteChoice
from asusual.core.skills import Skill
from asusual.core.text.matching import split_words
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.extractor.answers import format_option, parse_answer

MAX_QUESTION_OPTIONS = 4
# How much of a request is quoted when the whole of it was not understood.
MAX_QUOTED_REQUEST_CHARS = 200
_FIXED_IDS = {"site": "site", "sort": "sort", "episode": "episode", "terminal_action": "action"}


def constraint_id(kind: ConstraintKind, key: str) -> str:
    """Returns a stable id such as "attribute-shoe-size". The question that asks for the value has the same id."""
    return _FIXED_IDS.get(kind) or "-".join(dict.fromkeys([kind, *split_words(key)]))


def constraint_from_lead(lead: SiteCandidate) -> Constraint:
    return Constraint(
        kind="site",
        key="site",
        value=lead.site,
        source="history",
        confidence=lead.confidence,
        evidence=lead.evidence,
        why=lead.why,
    )


def skill_site_constraint(skill: Skill) -> Constraint:
    return Constraint(
        id="site", kind="site", key="site", value=skill.site, source="history", why=skill.why, evidence=skill.evidence
    )


class ResolutionDraft:
    """A resolution under construction.

    The extractor runs again after the user answers. Ids are stable between runs, so `ask` then finds the answer in the
    request and adds a constraint instead of the question.
    """

    def __init__(self, request: Request) -> None:
        self.request = request
        self.choices: Sequence[SiteChoice] = ()
        """The values that the site is known to accept. Set once the site is resolved."""
        self.constraints: list[Constraint] = []
        self.questions: list[Question] = []
        self.notices: list[str] = []
        self._waived: list[tuple[ConstraintKind, str]] = []

    def add(self, constraint: Constraint, about: str = "") -> None:
        """Adds a copy of the constraint under a unique id. `about` is appended to the key to form the id."""
        base_id = constraint_id(constraint.kind, f"{constraint.key} {about}")
        used_ids = {other.id for other in self.constraints}
        new_id, number = base_id, 1
        while new_id in used_ids:
            number += 1
            new_id = f"{base_id}-{number}"
        self.constraints.append(constraint.model_copy(update={"id": new_id}, deep=True))

    def waive(self, kind: ConstraintKind, key: str) -> None:
        """Marks a choice as settled without giving it a value, so that no habit fills it."""
        self._waived.append((kind, key))

    def is_settled(self, kind: ConstraintKind, key: str) -> bool:
        """Returns whether the choice has already been made, asked about or waived."""
        made = [(constraint.kind, constraint.key) for constraint in self.constraints] + self._waived
        return any(is_same_choice(kind, key, *other) for other in made)

    def supersedes(self, earlier: Constraint) -> bool:
        """Returns whether this draft replaces a constraint of the previous request.

        Features and exclusions accumulate, so they are replaced only by one with the same value.
        """
        if earlier.key in ("feature", "exclude"):
            return any(constraint.value == earlier.value for constraint in self.constraints)
        return self.is_settled(earlier.kind, earlier.key)

    def answered(self, kind: ConstraintKind, key: str) -> bool:
        return constraint_id(kind, key) in self.request.answers

    def ask(
        self,
        kind: ConstraintKind,
        key: str,
        text: str,
        candidates: Sequence[Constraint] = (),
        habit_id: str | None = None,
        about: str = "",
    ) -> None:
        """Adds a question, or, if the request already has its answer, the constraints that the answer gives.

        `habit_id` is the habit that an answer would replace. `about` tells apart questions with the same key, such as
        "gym" and "office" for the key "to".
        """
        question_id = constraint_id(kind, f"{key} {about}")
        self.waive(kind, key)
        if question_id in self.request.answers:
            blank = Constraint(kind=kind, key=key, value="")
            for constraint in parse_answer(self.request.answers[question_id], blank, candidates, self.choices):
                self.add(constraint.model_copy(update={"habit_id": habit_id}), about)
        elif all(question.id != question_id for question in self.questions):
            options = list(dict.fromkeys(map(format_option, candidates)))
            self.questions.append(Question(id=question_id, text=text, options=options[:MAX_QUESTION_OPTIONS], key=key))

    def ask_for_site(self, candidates: Sequence[Constraint]) -> None:
        self.ask("site", "site", "Which site should I use?", candidates)
