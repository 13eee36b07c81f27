"""Applies a user's review of a plan to the job: steps that they disabled, reworded or added, and edited constraints.

Wherever possible an edit becomes a constraint, so that the checker proves it like any other. An edit that could be
misread, such as a negation, is refused with an `InputError` that says how to reword it.
"""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence

from asusual.core.constraints import Constraint, Intent, Resolution
from asusual.core.errors import InputError
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.habits import ConstraintOp, ConstraintValue
from asusual.core.text.matching import singular_words, strip_inflection
from asusual.core.web.sites import is_on_sites, site_of, with_scheme
from asusual.nodes.common.choices import is_same_choice, match_site_choice
from asusual.nodes.extractor.edits import edit_constraint
from asusual.nodes.parsing.scanner import contains_pattern, vocabulary_phrases
from asusual.nodes.planner.offline import RulePlanner

_USER_EDIT_FIELDS = {
    "source": "user",
    "hard": True,
    "confidence": 1.0,
    "why": "you set this in the plan",
    "habit_id": None,
}
# A new constraint with one of these keys is added to the others, rather than replacing one.
_ADDITIVE_KEYS = ("feature", "exclude")
# The kinds of step that use a list, and so must come after it is filtered and sorted.
_AFTER_REFINING = ("pick", "act", "answer")
_NEGATION = r"@negations|@excluding|\w+n['’]t\b"
_LIMITING_OPS = ("not", "lte", "gte")


class PlanRevision:
    """Applies one reviewed plan to a copy of the job."""

    def __init__(
        self,
        job: Job,
        read: Callable[[str], Awaitable[Resolution]],
        *,
        allowed_sites: Sequence[str] | None,
        can_improvise: bool,
    ) -> None:
        """`read` resolves free text as a request. `can_improvise` says whether the policy can do free-text steps."""
        self._job = job.model_copy(deep=True)
        self._read, self._allowed_sites, self._can_improvise = read, allowed_sites, can_improvise
        self._offered = {step.id: step for step in job.plan.steps}
        self._constraints = {constraint.id: constraint for constraint in self._job.constraints}
        self._choices = [choice for notes in job.sites[:1] for choice in notes.choices]
        self._steps: list[PlanStep] = []
        self._numbers: dict[str, int] = {}
        self.readings: dict[str, str] = {}
        """How the user's own words were understood, by step id. `apply` fills it, even when it raises."""
        self.current_step: str | None = None
        """The id of the step that is being applied. After an error, it is the step at fault."""

    async def apply(self, plan: Plan, edited_constraints: Sequence[Constraint]) -> tuple[Job, list[Constraint]]:
        """Returns the revised job, and the constraints that were dropped. A step missing from the plan is disabled."""
        step_ids = [step.id for step in plan.steps]
        if len(set(step_ids)) < len(step_ids):
            raise InputError("Two steps of the plan have the same id.")
        missing = [
            step.model_copy(update={"enabled": False}) for step in self._offered.values() if step.id not in step_ids
        ]
        self._steps = [step.model_copy(deep=True) for step in (*plan.steps, *missing)]
        self._numbers = {step.id: number for number, step in enumerate(self._steps, 1)}
        edited_ids = {constraint.id for constraint in edited_constraints}
        for step in self._enabled_steps():
            self.current_step, typed = step.id, step.text
            texts_before = {other.id: other.text for other in self._enabled_steps()}
            constraints_before = self._describe_constraints()
            if await self._apply_step(step, edited_ids):
                added = [text for text in self._describe_constraints() if text not in constraints_before]
                self._record_reading(step, typed, texts_before, added)
        for constraint in edited_constraints:
            owner = next((step for step in self._steps if constraint.id in step.constraint_ids), None)
            self.current_step = owner.id if owner else None
            await self._apply_constraint(constraint)
            if owner and owner.id in self._numbers and not all(text in owner.text for text in constraint.texts):
                self.readings[owner.id] = owner.text
        self.current_step = None
        return self._build_job()

    def _enabled_steps(self) -> list[PlanStep]:
        return [step for step in self._steps if step.enabled]

    def _describe_constraints(self) -> list[str]:
        return [constraint.describe() for constraint in self._constraints.values()]

    def _constraints_of(self, step: PlanStep) -> list[Constraint]:
        return [self._constraints[key] for key in step.constraint_ids if key in self._constraints]

    def _record_reading(self, edited: PlanStep, typed: str, texts_before: dict[str, str], added: list[str]) -> None:
        """Records in `readings` what an edit changed, unless that is exactly what the user typed."""
        effects = []
        for index, step in enumerate(self._steps):
            if not step.enabled or (step is not edited and texts_before.get(step.id) == step.text):
                continue
            if step is edited:
                effects.append(self._describe(step))
            elif step.id in self._numbers:
                effects.append(f"{self._describe(step)} (in place of step {self._numbers[step.id]})")
            else:
                following = next((later for later in self._steps[index:] if later.id in self._offered), None)
                effects.append(step.text + (f" (before step {self._numbers[following.id]})" if following else ""))
        # A `task` step serves several constraints and its text names none of them, so list the constraints instead.
        if added and any(step.kind == "task" and step.constraint_ids for step in self._steps):
            effects = added
        if effects != [typed]:
            self.readings[edited.id] = "; ".join(effects) or "Nothing new, as the plan does that already"

    def _describe(self, step: PlanStep) -> str:
        if step.kind == "task":
            return "A step for the model to carry out, in your words"
        if step.kind == "answer":
            return f"A question to answer at the end: {self._job.intent.question}"
        return f"Open result {self._job.intent.pick}" if step.kind == "pick" else step.text

    async def _apply_step(self, step: PlanStep, edited_ids: set[str]) -> bool:
        """Applies one enabled step. Returns whether the user wrote its text, which then had to be interpreted."""
        old = self._offered.get(step.id)
        if old and (old.text, old.value) == (step.text, step.value):
            return False
        if not step.text.strip():
            raise InputError("A step is empty. Say what it is to do, or untick it.")
        is_reworded = not old or old.text != step.text
        constraints = self._constraints_of(step)
        label, colon, new_value = step.text.partition(": ")
        result_number = re.fullmatch(r"\D*(\d+)", step.text.strip())
        if step.kind in ("open", "search"):
            self._redirect(step, old)
        elif edited_ids.intersection(step.constraint_ids):
            return False  # the edit of the constraint itself wins
        elif old and len(constraints) == 1 and colon and old.text.startswith(label + colon):
            self._restate(constraints[0], new_value, None)
        elif old and step.kind == "pick" and result_number and not contains_pattern(step.text, _NEGATION):
            self._job.intent.pick, self._job.intent.named = max(int(result_number[1]), 1), False
        else:
            await self._interpret_step(step)
        return is_reworded

    def _redirect(self, step: PlanStep, old: PlanStep | None) -> None:
        """Changes the URL to open or the text to search for, to the step's new value or else its new text."""
        if not step.value or (old and step.value == old.value):
            verb = old.text.partition(" ")[0] if old else ""
            step.value = step.text.strip().removeprefix(f"{verb} ").strip()
        if step.kind == "search":
            step.text, self._job.intent.subject = f"Find {step.value}", step.value
            return
        url = step.value = with_scheme(step.value)
        if not url.startswith(("http://", "https://")) or " " in url or not (site := site_of(url)):
            raise InputError(f"{url.removeprefix('https://')!r} is not a web address.")
        if self._allowed_sites is not None and not is_on_sites(url, self._allowed_sites):
            raise InputError(f"{site} is not among the allowed sites.")
        step.text, step.personal, self._job.request.start_url = f"Open {url}", False, url
        for constraint in self._constraints_of(step):
            if (constraint.kind, constraint.value) != ("site", site):
                value = site if constraint.kind == "site" else url
                self._constraints[constraint.id] = constraint.model_copy(
                    update={**_USER_EDIT_FIELDS, "value": value, "title": None, "evidence": []}
                )
        # The controls and URL parameters that were learned on the original site do not work on another.
        if not self._job.sites or self._job.sites[0].site != site:
            self._job.sites, self._choices = [], []
            for constraint in self._constraints.values():
                constraint.via = None

    async def _interpret_step(self, step: PlanStep) -> None:
        """Turns a free-text step into constraints, a question or a pick. Otherwise it is left to the model."""
        resolution = await self._read(step.text)
        intent, parsed = self._job.intent, resolution.intent
        stated = [new for new in resolution.constraints if new.source == "request" and new.kind != "site"]
        # A bare word such as "cordless" parses as a subject, but here it is a feature of what is being looked for.
        is_new_subject = not set(singular_words(parsed.subject)) <= set(singular_words(intent.subject))
        if parsed.goal == "list" and parsed.subject and (is_new_subject if stated else parsed.pick == 1):
            stated.append(Constraint(kind="attribute", key="feature", value=parsed.subject))
        step.constraint_ids, step.personal = [], False
        # With a negation, only a limit ("not red", "not over $20") is sure not to be the opposite of what was meant.
        is_limit = parsed.goal == "list" and bool(stated) and all(new.op in _LIMITING_OPS for new in stated)
        is_misread = (contains_pattern(step.text, _NEGATION) and not is_limit) or any(map(self._names_action, stated))
        if parsed.not_understood or is_misread:
            self._leave_to_model(step, parsed)
        elif parsed.question and not stated:
            step.kind, intent.question = "answer", parsed.question
        elif parsed.goal == "open" and not stated and not parsed.subject:
            intent.pick, intent.named, step.kind = parsed.pick, False, "pick"
            if existing := next((other for other in self._steps if other.kind == "pick" and other is not step), None):
                existing.text, existing.enabled = step.text, True
                self._steps.remove(step)
        elif stated and parsed.goal != "other":
            self._steps.remove(step)
            for constraint in stated:
                await self._add(match_site_choice(constraint, self._choices))
        else:
            self._leave_to_model(step, parsed)

    def _names_action(self, constraint: Constraint) -> bool:
        """Whether words about what to do, as in "no saving", were parsed as a property of the results."""
        action_texts = [step.text for step in self._offered.values() if step.kind == "act"]
        action_stems = {
            strip_inflection(word)
            for text in (*vocabulary_phrases("request.save_verbs"), *action_texts)
            for word in singular_words(text)
        }
        value_stems = {
            strip_inflection(word)
            for text in constraint.texts
            for word in singular_words(text)
            if not contains_pattern(word, "@grammar")
        }
        return constraint.key in _ADDITIVE_KEYS and not value_stems.isdisjoint(action_stems)

    def _leave_to_model(self, step: PlanStep, parsed: Intent) -> None:
        """Makes the step a free-text `task`. Raises if there is no model, or if it may contradict another step."""
        acting = [
            other
            for other in self._enabled_steps()
            if any(constraint.kind == "terminal_action" for constraint in self._constraints_of(other))
        ]
        # "Don't buy it" as a free-text step would not stop the step that buys.
        if contains_pattern(step.text, _NEGATION) and (acting or not self._can_improvise):
            number = self._numbers.get(acting[0].id) if acting else None
            example = f", such as step {number}" if number else ""
            raise InputError(
                f"“{step.text}” says what not to do, and I could get that wrong. Remove it, and untick what you do "
                f"not want{example}." + ("" if self._can_improvise else " Anything more needs a model.")
            )
        if not self._can_improvise:
            raise InputError(f"“{step.text}” needs a model, and none is connected. Reword it, or leave it out.")
        step.kind = "task"
        self._job.intent.read_only &= parsed.read_only

    async def _apply_constraint(self, new: Constraint) -> None:
        """Applies a constraint that the user edited or added directly, rather than through a step's text."""
        old = self._constraints.get(new.id)
        if old is None:
            await self._add(new if new.via else match_site_choice(new, self._choices))
        elif old.kind in ("site", "episode") and new.value != old.value:
            if step := next((step for step in self._steps if old.id in step.constraint_ids), None):
                step.value = str(new.value)
                self._redirect(step, None)
        elif (new.op, new.value) != (old.op, old.value):
            self._restate(old, new.value, None if new.op == old.op else new.op)
        else:
            old.hard = new.hard

    def _restate(self, old: Constraint, value: ConstraintValue, op: ConstraintOp | None) -> None:
        new = edit_constraint(old, value, op, self._choices)
        # A negation may be read as a limit ("not red"), or be part of a label ("No smoking").
        is_negation_kept = new.op in _LIMITING_OPS or contains_pattern(str(new.value), _NEGATION)
        allows_negation = is_negation_kept and old.kind not in ("sort", "terminal_action")
        if contains_pattern(str(value), _NEGATION) and not allows_negation:
            raise InputError(f"“{value}” says what not to do. To leave this step out, untick it.")
        self._replace(old, new)

    def _replace(self, old: Constraint, new: Constraint) -> None:
        new = self._constraints[old.id] = new.model_copy(update={**_USER_EDIT_FIELDS, "id": old.id})
        self._job.amendments.append(f"Instead of {old.describe()}, use {new.describe()}")
        for step in self._steps:
            if step.constraint_ids == [old.id] and step.id in self._offered:
                offered = self._offered[step.id].text
                renamed = offered.replace(old.describe(), new.describe())
                step.text, step.personal = renamed if renamed != offered else str(new.value), False

    async def _add(self, new: Constraint) -> None:
        """Replaces the constraint that decides the same thing, or else adds this one with the steps that it needs."""
        for old in self._constraints.values():
            if new.key not in _ADDITIVE_KEYS and is_same_choice(new.kind, new.key, old.kind, old.key):
                self._replace(old, new)
                for step in self._steps:
                    step.enabled |= old.id in step.constraint_ids
                return
        used_ids = {*self._constraints, *(step.id for step in self._steps)}
        new_id = new.id if new.id and new.id not in used_ids else f"added-{len(self._constraints) + 1}"
        new = self._constraints[new_id] = new.model_copy(update={**_USER_EDIT_FIELDS, "id": new_id})
        if any(new_id in step.constraint_ids for step in self._steps):
            return
        intent = self._job.intent
        if new.kind == "terminal_action":
            intent.read_only = False
            if intent.goal in ("list", "open"):
                intent.goal = "act"
        self._job.amendments.append(f"Also {new.describe()}")
        # Plan the job with only this constraint, and copy the steps that serve it.
        places = [known for known in self._constraints.values() if known.kind in ("site", "episode")]
        plan = await RulePlanner().plan(self._job.model_copy(update={"constraints": [*places, new]}))
        for step in plan.steps:
            needs_pick = step.kind == "pick" and not any(other.kind == "pick" for other in self._steps)
            if new_id in step.constraint_ids or (needs_pick and new.kind == "terminal_action"):
                added = step.model_copy(update={"id": f"{step.kind}-{new_id}", "personal": False})
                self._steps.insert(self._insertion_index(step), added)

    def _insertion_index(self, new: PlanStep) -> int:
        def comes_later(step: PlanStep) -> bool:
            constraints = self._constraints_of(step)
            if new.kind == "fill":
                return step.kind in _AFTER_REFINING or (step.kind == "fill" and not constraints)
            if new.kind == "refine":
                return step.kind in _AFTER_REFINING or any(constraint.kind == "sort" for constraint in constraints)
            return step.kind == "answer"

        return next((index for index, step in enumerate(self._steps) if comes_later(step)), len(self._steps))

    def _build_job(self) -> tuple[Job, list[Constraint]]:
        job, enabled = self._job, self._enabled_steps()
        kinds = {step.kind for step in enabled}
        dropped_kinds = {step.kind for step in self._offered.values()} - kinds
        if not enabled or (enabled[0].kind != "open" and not self._can_improvise):
            self.current_step = next((step.id for step in self._steps if step.kind == "open"), None)
            raise InputError("The plan has to start by opening a page. Tick that step.")
        if "act" in kinds and "pick" in dropped_kinds:
            act = next(step for step in enabled if step.kind == "act")
            pick = next(step for step in self._offered.values() if step.kind == "pick")
            self.current_step = pick.id
            raise InputError(
                f"“{act.text}” needs a result to be opened first. Tick “{pick.text}”, or untick both to only look."
            )

        planned_ids = {key for step in self._offered.values() for key in step.constraint_ids}
        dropped_ids = planned_ids - {key for step in enabled for key in step.constraint_ids}
        dropped = [constraint for constraint in self._constraints.values() if constraint.id in dropped_ids]
        job.constraints = [constraint for constraint in self._constraints.values() if constraint not in dropped]
        job.plan = Plan(steps=self._steps)
        if "search" in dropped_kinds:
            job.intent.subject = ""
        if "answer" in dropped_kinds:
            job.intent.question = None
        if job.intent.goal in ("list", "open", "act") and "task" not in kinds:
            job.intent.goal = "act" if "act" in kinds else "open" if "pick" in kinds else "list"
        job.amendments.extend(self._step_amendments())
        return job, dropped

    def _step_amendments(self) -> Iterator[str]:
        """Yields a line for the model about each step that was disabled, or changed without a constraint."""
        for step in self._steps:
            old = self._offered.get(step.id)
            if old and not step.enabled:
                yield f"Leave out: {old.text}"
            elif step.enabled and not step.constraint_ids and (old is None or old.text != step.text):
                yield f"Instead of {old.text}: {step.text}" if old else f"Also {step.text}"
