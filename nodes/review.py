"""Turns a plan as the user has ticked and edited it into the job that is run."""

import re
from collections.abc import Awaitable, Callable, Sequence

from asusual.core.constraints import Constraint, Intent, Resolution
from asusual.core.errors import InputError
from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.sites import on_site, site_of
from asusual.core.text import stems
from asusual.nodes.common.choices import as_known, same_choice
from asusual.nodes.extractor.restating import restated
from asusual.nodes.planner.rules import RulePlanner

_OWN = {"source": "user", "hard": True, "confidence": 1.0, "why": "you set this in the plan", "habit_id": None}
# Keys under which any number of constraints add up.
_ADDING = ("feature", "exclude")
# A list has to be narrowed, and then sorted, before anything is taken from it.
_AFTER_REFINING = ("pick", "act", "answer")


class Revision:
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

    async def apply(self, plan: Plan, given: Sequence[Constraint]) -> tuple[Job, list[Constraint]]:
        """The job, and the constraints that were left out. A step missing from the plan counts as unticked."""
        ids = [step.id for step in plan.steps]
        if len(set(ids)) < len(ids):
            raise InputError("Two steps of the plan have the same id.")
        missing = [step.model_copy(update={"enabled": False}) for id, step in self._offered.items() if id not in ids]
        self._steps = [step.model_copy(deep=True) for step in (*plan.steps, *missing)]
        for step in list(self._steps):
            if step.enabled:
                await self._take(step, {constraint.id for constraint in given})
        for constraint in given:
            await self._take_constraint(constraint)
        return self._settled()

    async def _take(self, step: PlanStep, given: set[str]) -> None:
        old = self._offered.get(step.id)
        if old and (old.text, old.value) == (step.text, step.value):
            return
        if not step.text.strip():
            raise InputError("A step is empty. Say what it is to do, or untick it.")
        served = [self._constraints[id] for id in step.constraint_ids if id in self._constraints]
        label, colon, words = step.text.partition(": ")
        if step.kind in ("open", "search"):
            self._redirect(step, old)
        elif given.intersection(step.constraint_ids):
            return
        elif old and len(served) == 1 and colon and old.text.startswith(label + colon):
            self._replace(served[0], restated(served[0], words, None, self._choices))
        elif old and step.kind == "pick" and (place := re.fullmatch(r"\D*(\d+)", step.text.strip())):
            self._job.intent.pick, self._job.intent.named = max(int(place[1]), 1), False
        else:
            await self._read_step(step)

    def _redirect(self, step: PlanStep, old: PlanStep | None) -> None:
        """Where to open or what to search for, from the step's value or else from its text."""
        if not step.value or (old and step.value == old.value):
            lead = old.text.partition(" ")[0] if old else ""
            step.value = step.text.strip().removeprefix(f"{lead} ").strip()
        if step.kind == "search":
            step.text, self._job.intent.subject = f"Find {step.value}", step.value
            return
        url = step.value = step.value if "://" in step.value else f"https://{step.value}"
        if not url.startswith(("http://", "https://")) or " " in url or not (site := site_of(url)):
            raise InputError(f"{url.removeprefix('https://')!r} is not a web address.")
        if self._allowed_sites is not None and not on_site(url, self._allowed_sites):
            raise InputError(f"{site} is not among the allowed sites.")
        step.text, step.personal, self._job.request.start_url = f"Open {url}", False, url
        for id in step.constraint_ids:
            if (place := self._constraints.get(id)) and not (place.kind == "site" and place.value == site):
                value = site if place.kind == "site" else url
                self._constraints[id] = place.model_copy(update={**_OWN, "value": value, "title": None, "evidence": []})
        if not any(notes.site == site for notes in self._job.sites[:1]):  # what was learned there is of no use here
            self._job.sites, self._choices = [], []
            for constraint in self._constraints.values():
                constraint.via = None

    async def _read_step(self, step: PlanStep) -> None:
        """A step in free words becomes constraints where it can, so that it is checked like the rest."""
        resolution, intent = await self._read(step.text), self._job.intent
        said, place = resolution.intent, self._steps.index(step)
        stated = [each for each in resolution.constraints if each.source == "request" and each.kind != "site"]
        is_new_subject = not set(stems(said.subject)) <= set(stems(intent.subject))
        if said.goal == "list" and said.subject and (is_new_subject if stated else said.pick == 1):
            stated.append(Constraint(kind="attribute", key="feature", value=said.subject))
        step.constraint_ids, step.personal = [], False
        if said.not_understood:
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
                await self._add(as_known(constraint, self._choices))
        else:
            self._leave_free(step, said)

    def _leave_free(self, step: PlanStep, said: Intent) -> None:
        if not self._can_improvise:
            raise InputError(f'The step "{step.text}" needs a model: set ASUSUAL_MODEL.')
        step.kind = "task"
        self._job.intent.read_only &= said.read_only

    async def _take_constraint(self, new: Constraint) -> None:
        old = self._constraints.get(new.id)
        if old is None:
            await self._add(new if new.via else as_known(new, self._choices))
        elif old.kind in ("site", "episode") and new.value != old.value:
            for step in [step for step in self._steps if old.id in step.constraint_ids][:1]:
                step.value = str(new.value)
                self._redirect(step, None)
        elif (new.op, new.value) != (old.op, old.value):
            self._replace(old, restated(old, new.value, None if new.op == old.op else new.op, self._choices))
        else:
            old.hard = new.hard

    def _replace(self, old: Constraint, new: Constraint) -> None:
        new = self._constraints[old.id] = new.model_copy(update={**_OWN, "id": old.id})
        self._job.amendments.append(f"Instead of {old.describe()}, use {new.describe()}")
        for step in self._steps:
            if step.constraint_ids == [old.id] and step.id in self._offered:
                offered = self._offered[step.id].text
                renamed = offered.replace(old.describe(), new.describe())
                step.text, step.personal = renamed if renamed != offered else str(new.value), False

    async def _add(self, new: Constraint) -> None:
        """It takes the place of one that decides the same thing, or gets a step where it can take effect."""
        for old in self._constraints.values():
            if new.key not in _ADDING and same_choice(new.kind, new.key, old.kind, old.key):
                self._replace(old, new)
                for step in self._steps:
                    step.enabled |= old.id in step.constraint_ids
                return
        taken = {*self._constraints, *(step.id for step in self._steps)}
        id = new.id if new.id and new.id not in taken else f"added-{len(self._constraints) + 1}"
        new = self._constraints[id] = new.model_copy(update={**_OWN, "id": id})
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
            raise InputError("The plan has to start by opening a page.")
        served = {id for step in ticked for id in step.constraint_ids}
        planned = {id for step in self._offered.values() for id in step.constraint_ids}
        left_out = [each for id, each in self._constraints.items() if id in planned - served]
        job.constraints = [each for each in self._constraints.values() if each not in left_out]
        job.plan = Plan(steps=self._steps)

        kinds, offered = {step.kind for step in ticked}, {step.kind for step in self._offered.values()}
        if "act" in kinds and "pick" in offered - kinds:
            raise InputError("A step acts on a result, so the step that opens one has to stay.")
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
