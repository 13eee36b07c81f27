"""A resolution in the making: constraints with stable ids, and questions unless they have been answered."""

from collections.abc import Sequence

from asusual.core.constraints import Constraint, Question, Request
from asusual.core.habits import ConstraintKind, SiteChoice
from asusual.core.text.matching import split_words
from asusual.nodes.common.choices import is_same_choice
from asusual.nodes.extractor.answers import format_option, parse_answer

MAX_QUESTION_OPTIONS = 4
_FIXED_IDS = {"site": "site", "sort": "sort", "episode": "episode", "terminal_action": "action"}


def constraint_id(kind: ConstraintKind, key: str) -> str:
    """Also the id of the question that asks for it."""
    return _FIXED_IDS.get(kind) or "-".join(dict.fromkeys([kind, *split_words(key)]))


class ResolutionDraft:
    def __init__(self, request: Request, choices: Sequence[SiteChoice] = ()) -> None:
        self.request = request
        self.choices = choices
        self.constraints: list[Constraint] = []
        self.questions: list[Question] = []
        self.notices: list[str] = []
        self._waived: list[tuple[ConstraintKind, str]] = []

    def add(self, constraint: Constraint, about: str = "") -> None:
        name = constraint_id(constraint.kind, f"{constraint.key} {about}")
        taken = {each.id for each in self.constraints}
        free = next(id for n in range(1, len(taken) + 2) if (id := name if n == 1 else f"{name}-{n}") not in taken)
        self.constraints.append(constraint.model_copy(update={"id": free}, deep=True))

    def waive(self, kind: ConstraintKind, key: str) -> None:
        self._waived.append((kind, key))

    def is_settled(self, kind: ConstraintKind, key: str) -> bool:
        """Whether that choice is made, asked about or waived already."""
        made = [(each.kind, each.key) for each in self.constraints] + self._waived
        return any(is_same_choice(kind, key, *other) for other in made)

    def supersedes(self, earlier: Constraint) -> bool:
        """Whether a constraint of the last request gives way. Loose features and exclusions add up instead."""
        if earlier.key in ("feature", "exclude"):
            return any(each.value == earlier.value for each in self.constraints)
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
        """Put a question, or apply its answer. `about` narrows the key: which of the places to go to."""
        name = constraint_id(kind, f"{key} {about}")
        self.waive(kind, key)
        if name in self.request.answers:
            blank = Constraint(kind=kind, key=key, value="")
            for constraint in parse_answer(self.request.answers[name], blank, candidates, self.choices):
                self.add(constraint.model_copy(update={"habit_id": habit_id}), about)
        elif all(question.id != name for question in self.questions):
            options = list(dict.fromkeys(map(format_option, candidates)))
            self.questions.append(Question(id=name, text=text, options=options[:MAX_QUESTION_OPTIONS], key=key))
