"""Turns a plan as the user has ticked and edited it into the job that is run."""

import re
from collections.abc import Awaitable, Callable, Sequence

from asusual.core.constraints import Constraint, Intent, Resolution
from asusual.core.errors import InputError
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.habits import ConstraintOp, ConstraintValue
from asusual.core.text.matching import singular_words, stem_word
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
# Keys under which any number of constraints add up.
_ADDITIVE_KEYS = ("feature", "exclude")
# A list has to be narrowed, and then sorted, before anything is taken from it.
_AFTER_REFINING = ("pick", "act", "answer")
_NEGATION = r"@negations|@excluding|\w+n['’]t\b"
_LIMITING_OPS = ("not", "lte", "gte")


class PlanRevision:
    def __init__(
        self,
        job: Job,
        read: Callable[[str], Awaitable[Resolution]],
        *,
        allowed_sites: Sequence[str] | None,
        can_improvise: bool,
    ) -> None:
        """`read` makes sense of free words as of a request. `can_improvise`: the policy can do any step."""
        self._job = job.model_copy(deep=True)
        self._read, self._allowed_sites, self._can_improvise = read, allowed_sites, can_improvise
        self._offered = {step.id: step for step in job.plan.steps}
        self._constraints = {constraint.id: constraint for constraint in self._job.constraints}
        self._choices = [choice for notes in job.sites[:1] for choice in notes.choices]
        self._steps: list[PlanStep] = []
        self._numbers: dict[str, int] = {}
        self.readings: dict[str, str] = {}
        """How the user's own words were understood, by step id. It is filled by `apply`, even one that fails."""
        self.current_step: str | None = None
        """The id of the step that is being applied, and so of the one at fault after an error."""

    async def apply(self, plan: Plan, given: Sequence[Constraint]) -> tuple[Job, list[Constraint]]:
        """The job, and the constraints that were left out. A step missing from the plan counts as unticked."""
        ids = [step.id for step in plan.steps]
        if len(set(ids)) < len(ids):
            raise InputError("Two steps of the plan have the same id.")
        missing = [step.model_copy(update={"enabled": False}) for id, step in self._offered.items() if id not in ids]
        self._steps = [step.model_copy(deep=True) for step in (*plan.steps, *missing)]
        self._numbers = {step.id: number for number, step in enumerate(self._steps, 1)}
        for step in [step for step in self._steps if step.enabled]:
            self.current_step, typed, before = step.id, step.text, self._ticked_texts()
            known = [each.describe() for each in self._constraints.values()]
            if await self._take(step, {constraint.id for constraint in given}):
                added = [each.describe() for each in self._constraints.values() if each.describe() not in known]
                self._note_reading(step, typed, before, added)
        for constraint in given:
            serving = next((step for step in self._steps if constraint.id in step.constraint_ids), None)
            self.current_step = serving.id if serving else None
            await self._take_constraint(constraint)
            if serving and serving.id in self._numbers and not all(each in serving.text for each in constraint.texts):
                self.readings[serving.id] = serving.text
        self.current_step = None
        return self._settled()

    def _ticked_texts(self) -> dict[str, str]:
        return {step.id: step.text for step in self._steps if step.enabled}

    def _note_reading(self, edited: PlanStep, typed: str, before: dict[str, str], added: list[str]) -> None:
        """Describes an edit's effect. `before` is the ticked steps' earlier texts, and `added` the new constraints."""
        effects = []
        for place, step in enumerate(self._steps):
            if not step.enabled or (step is not edited and before.get(step.id) == step.text):
                continue
            if step is edited:
                effects.append(self._describe(step))
            elif step.id in self._numbers:
                effects.append(f"{self._describe(step)} (in place of step {self._numbers[step.id]})")
            else:
                following = next((each for each in self._steps[place:] if each.id in self._offered), None)
                effects.append(step.text + (f" (before step {self._numbers[following.id]})" if following else ""))
        # A step for the model serves several constraints, and its text names none of them.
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

    async def _take(self, step: PlanStep, given: set[str]) -> bool:
        """Applies one ticked step. True if its text was the user's own, and so had to be interpreted."""
        old = self._offered.get(step.id)
        if old and (old.text, old.value) == (step.text, step.value):
            return False
        if not step.text.strip():
            raise InputError("A step is empty. Say what it is to do, or untick it.")
        served = [self._constraints[id] for id in step.constraint_ids if id in self._constraints]
        label, colon, words = step.text.partition(": ")
        is_own_text, place = not old or old.text != step.text, re.fullmatch(r"\D*(\d+)", step.text.strip())
        if step.kind in ("open", "search"):
            self._redirect(step, old)
        elif given.intersection(step.constraint_ids):
            return False
        elif old and len(served) == 1 and colon and old.text.startswith(label + colon):
            self._restate(served[0], words, None)
        elif old and step.kind == "pick" and place and not contains_pattern(step.text, _NEGATION):
            self._job.intent.pick, self._job.intent.named = max(int(place[1]), 1), False
        else:
            await self._read_step(step)
        return is_own_text

    def _redirect(self, step: PlanStep, old: PlanStep | None) -> None:
        """Where to open or what to search for, from the step's value or else from its text."""
        if not step.value or (old and step.value == old.value):
            lead = old.text.partition(" ")[0] if old else ""
            step.value = step.text.strip().removeprefix(f"{lead} ").strip()
        if step.kind == "search":
            step.text, self._job.intent.subject = f"Find {step.value}", step.value
            return
        url = step.value = with_scheme(step.value)
        if not url.startswith(("http://", "https://")) or " " in url or not (site := site_of(url)):
            raise InputError(f"{url.removeprefix('https://')!r} is not a web address.")
        if self._allowed_sites is not None and not is_on_sites(url, self._allowed_sites):
            raise InputError(f"{site} is not among the allowed sites.")
        step.text, step.personal, self._job.request.start_url = f"Open {url}", False, url
        for id in step.constraint_ids:
            if (place := self._constraints.get(id)) and not (place.kind == "site" and place.value == site):
                value = site if place.kind == "site" else url
                self._constraints[id] = place.model_copy(
                    update={**_USER_EDIT_FIELDS, "value": value, "title": None, "evidence": []}
                )
        if not any(notes.site == site for notes in self._job.sites[:1]):  # what was learned there is of no use here
            self._job.sites, self._choices = [], []
            for constraint in self._constraints.values():
                constraint.via = None

    async def _read_step(self, step: PlanStep) -> None:
        """A step in free words becomes constraints where it can, so that it is checked like the rest."""
        resolution, intent = await self._read(step.text), self._job.intent
        said, place = resolution.intent, self._steps.index(step)
        stated = [each for each in resolution.constraints if each.source == "request" and each.kind != "site"]
        is_new_subject = not set(singular_words(said.subject)) <= set(singular_words(intent.subject))
        if said.goal == "list" and said.subject and (is_new_subject if stated else said.pick == 1):
            stated.append(Constraint(kind="attribute", key="feature", value=said.subject))
        step.constraint_ids, step.personal = [], False
        # Beside a negation, only a limit on the results is sure not to be the opposite of what was meant.
        is_limit = said.goal == "list" and bool(stated) and all(each.op in _LIMITING_OPS for each in stated)
        is_misread = (contains_pattern(step.text, _NEGATION) and not is_limit) or any(map(self._names_action, stated))
        if said.not_understood or is_misread:
            self._leave_free(step, said)
        elif said.question and not stated:
            step.kind, intent.question = "answer", said.question
        elif said.goal == "open" and not stated and not said.subject:
            intent.pick, intent.named, step.kind = said.pick, False, "pick"
            for other in self._steps:
                if other.kind == "pick" and other is not step:
                    other.text, other.enabled = step.text, True
                    self._steps.remove(step)
                    break
        elif stated and said.goal != "other":
            del self._steps[place]
            for constraint in stated:
                await self._add(match_site_choice(constraint, self._choices))
        else:
            self._leave_free(step, said)

    def _names_action(self, constraint: Constraint) -> bool:
        """Whether words about what to do, as in "no saving", were taken for a property of the results."""
        acts = [step.text for step in self._offered.values() if step.kind == "act"]
        actions = {
            stem_word(word)
            for text in (*vocabulary_phrases("request.save_verbs"), *acts)
            for word in singular_words(text)
        }
        said = {
            stem_word(word)
            for text in constraint.texts
            for word in singular_words(text)
            if not contains_pattern(word, "@grammar")
        }
        return constraint.key in _ADDITIVE_KEYS and not said.isdisjoint(actions)

    def _leave_free(self, step: PlanStep, said: Intent) -> None:
        is_negated = contains_pattern(step.text, _NEGATION)
        actions = {id for id, constraint in self._constraints.items() if constraint.kind == "terminal_action"}
        acts = [other for other in self._steps if other.enabled and actions.intersection(other.constraint_ids)]
        # A step for the model cannot take back what another step does.
        if is_negated and (acts or not self._can_improvise):
            example = f", such as step {self._numbers[acts[0].id]}" if acts and acts[0].id in self._numbers else ""
            raise InputError(
                f"“{step.text}” says what not to do, and I could get that wrong. Remove it, and untick what you do "
                f"not want{example}." + ("" if self._can_improvise else " Anything more needs a model.")
            )
        if not self._can_improvise:
            raise InputError(f"“{step.text}” needs a model, and none is connected. Reword it, or leave it out.")
        step.kind = "task"
        self._job.intent.read_only &= said.read_only

    async def _take_constraint(self, new: Constraint) -> None:
        old = self._constraints.get(new.id)
        if old is None:
            await self._add(new if new.via else match_site_choice(new, self._choices))
        elif old.kind in ("site", "episode") and new.value != old.value:
            for step in [step for step in self._steps if old.id in step.constraint_ids][:1]:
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
        if contains_pattern(str(value), _NEGATION) and (
            old.kind in ("sort", "terminal_action") or not is_negation_kept
        ):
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
        """It takes the place of one that decides the same thing, or gets a step where it can take effect."""
        for old in self._constraints.values():
            if new.key not in _ADDITIVE_KEYS and is_same_choice(new.kind, new.key, old.kind, old.key):
                self._replace(old, new)
                for step in self._steps:
                    step.enabled |= old.id in step.constraint_ids
                return
        taken = {*self._constraints, *(step.id for step in self._steps)}
        id = new.id if new.id and new.id not in taken else f"added-{len(self._constraints) + 1}"
        new = self._constraints[id] = new.model_copy(update={**_USER_EDIT_FIELDS, "id": id})
        if any(id in step.constraint_ids for step in self._steps):
            return
        intent = self._job.intent
        if new.kind == "terminal_action":
            intent.goal, intent.read_only = "act" if intent.goal in ("list", "open") else intent.goal, False
        self._job.amendments.append(f"Also {new.describe()}")
        known = [each for each in self._constraints.values() if each.kind in ("site", "episode")]
        usual = await RulePlanner().plan(self._job.model_copy(update={"constraints": [*known, new]}))
        for step in usual.steps:
            needs_pick = step.kind == "pick" and not any(other.kind == "pick" for other in self._steps)
            if id in step.constraint_ids or (needs_pick and new.kind == "terminal_action"):
                own = {"id": f"{step.kind}-{id}", "personal": False}
                self._steps.insert(self._place_for(step), step.model_copy(update=own))

    def _place_for(self, new: PlanStep) -> int:
        def comes_later(step: PlanStep) -> bool:
            served = [self._constraints[id] for id in step.constraint_ids if id in self._constraints]
            if new.kind == "fill":
                return step.kind in _AFTER_REFINING or (step.kind == "fill" and not served)
            if new.kind == "refine":
                return step.kind in _AFTER_REFINING or any(each.kind == "sort" for each in served)
            return step.kind == "answer"

        return next((place for place, step in enumerate(self._steps) if comes_later(step)), len(self._steps))

    def _settled(self) -> tuple[Job, list[Constraint]]:
        job, ticked = self._job, [step for step in self._steps if step.enabled]
        if not ticked or (ticked[0].kind != "open" and not self._can_improvise):
            self.current_step = next((step.id for step in self._steps if step.kind == "open"), None)
            raise InputError("The plan has to start by opening a page. Tick that step.")
        served = {id for step in ticked for id in step.constraint_ids}
        planned = {id for step in self._offered.values() for id in step.constraint_ids}
        left_out = [each for id, each in self._constraints.items() if id in planned - served]
        job.constraints = [each for each in self._constraints.values() if each not in left_out]
        job.plan = Plan(steps=self._steps)

        kinds, offered = {step.kind for step in ticked}, {step.kind for step in self._offered.values()}
        if "act" in kinds and "pick" in offered - kinds:
            act = next(step for step in ticked if step.kind == "act")
            pick = next(step for step in self._offered.values() if step.kind == "pick")
            self.current_step = pick.id
            raise InputError(
                f"“{act.text}” needs a result to be opened first. Tick “{pick.text}”, or untick both to only look."
            )
        if "search" in offered - kinds:
            job.intent.subject = ""
        if "answer" in offered - kinds:
            job.intent.question = None
        if job.intent.goal in ("list", "open", "act") and "task" not in kinds:
            job.intent.goal = "act" if "act" in kinds else "open" if "pick" in kinds else "list"
        for step in self._steps:
            old = self._offered.get(step.id)
            if old and not step.enabled:
                job.amendments.append(f"Leave out: {old.text}")
            elif step.enabled and not step.constraint_ids and (old is None or old.text != step.text):
                job.amendments.append(f"Instead of {old.text}: {step.text}" if old else f"Also {step.text}")
        return job, left_out
