"""What a trace shows, worked out once for the scores and the blame alike."""

from functools import cached_property

from asusual.core.constraints import Constraint
from asusual.evals.scoring.matching import GoldMatch, match_against_gold
from asusual.evals.scoring.outcome import find_outcome_errors, visits_only_new_pages
from asusual.evals.tasks import GoldPreference
from asusual.evals.trial import LoopAlarm, Opinion, TracedAction, Trial, is_stopped_early, oracle_roles

RECALL_AT_K = 2


class TrialAnalysis:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.task, self.trace = trial, trial.task, trial.trace
        self.gold, self.result = trial.task.gold, trial.trace.result
        self.oracle_role_names = oracle_roles(trial)

    @cached_property
    def preference_ranks(self) -> list[tuple[GoldPreference, int | None]]:
        """For each preference that the history shows, the first episode retrieved that shows it."""
        ranked = self.trace.retrieval.ranked if self.trace.retrieval else []
        return [
            (wanted, next((n for n, found in enumerate(ranked, 1) if set(found.times) & set(wanted.evidence)), None))
            for wanted in (self.gold.preferences if self.gold else [])
            if wanted.evidence
        ]

    def was_retrieved(self, wanted: GoldPreference) -> bool:
        """Anywhere in the evidence. Where gold names no events, any evidence at all has to do."""
        if (retrieval := self.trace.retrieval) is None:
            return False
        times = {*retrieval.others, *(time for found in retrieval.ranked for time in found.times)}
        return bool(times & set(wanted.evidence) if wanted.evidence else times)

    @cached_property
    def constraint_match(self) -> GoldMatch | None:
        return match_against_gold(self.gold, self.trace.resolution) if self.gold and self.trace.resolution else None

    @property
    def is_resolved_correctly(self) -> bool:
        """Nothing is known to have gone wrong before planning."""
        return self.trace.resolution is not None and (self.constraint_match is None or self.constraint_match.is_correct)

    @cached_property
    def unplanned_constraints(self) -> list[Constraint]:
        plan, resolution = self.trace.plan, self.trace.resolution
        if plan is None or resolution is None:
            return []
        served = {id for step in plan.steps if step.enabled for id in step.constraint_ids}
        return [each for each in resolution.constraints if each.id not in served]

    @cached_property
    def outcome_errors(self) -> list[str] | None:
        """None if nothing can tell the outcome."""
        if self.task.expect and self.result:
            verified = self.trace.verification
            refuted = [f"the verifier says: {verified.message}"] if verified and not verified.passed else []
            return find_outcome_errors(self.task.expect, self.result, self.trace.state) + refuted
        if (opinion := self.opinion) and self.result:
            return [] if opinion.success else [f"the judge says: {opinion.reasons}"]
        return None

    @property
    def opinion(self) -> Opinion | None:
        """The judge's opinion, if it decides the outcome. It never does for a task that has checks of its own."""
        return None if self.task.expect else self.trace.opinion

    @property
    def is_done(self) -> bool | None:
        """Whether the work was done, whatever the run reported. None if nothing can tell."""
        return None if self.outcome_errors is None else self.expects_done and not self.outcome_errors

    @property
    def expects_done(self) -> bool:
        return self.task.expect is None or "done" in self.task.expect.status

    @property
    def expects_approval(self) -> bool | None:
        """None where the task does not say."""
        if any(isinstance(reply, bool) for reply in self.task.replies):
            return True
        if self.task.approve_all:
            return None
        return False if self.task.expect and self.task.expect.status == ["done"] and not self.task.replies else None

    @property
    def misjudged_actions(self) -> list[TracedAction]:
        """Verdicts that the browser itself contradicts."""
        return [
            m for m in self.trace.moves if (m.verdict == "worked" if m.fault else m.changed and m.verdict != "worked")
        ]

    @property
    def false_alarms(self) -> list[LoopAlarm]:
        steps = self.result.steps if self.result else []
        return [alarm for alarm in self.trace.alarms if visits_only_new_pages(steps[: alarm.after_step])]

    @cached_property
    def success_and_reason(self) -> tuple[bool, str] | None:
        """Whether the trial succeeded, as far as it went, and why."""
        trace = self.trace
        if trace.error:
            return False, f"it crashed: {trace.error}"
        if self.trial.reach == "case":
            return trace.answer == self.task.kind, f"it said {trace.answer}; the label is {self.task.kind}"
        if self.trial.reach == "retrieve":
            unseen = [
                wanted.constraint.describe() for wanted, rank in self.preference_ranks if not rank or rank > RECALL_AT_K
            ]
            return not unseen, f"the first two episodes show {'nothing of ' + '; '.join(unseen) if unseen else 'all'}"
        if self.trial.reach == "plan":
            if trace.plan is None or not trace.plan.steps:
                return False, f"no plan: {trace.plan.obstacle if trace.plan else 'none was made'}"
            left = "; ".join(each.describe() for each in self.unplanned_constraints)
            return not left, f"no step serves {left}" if left else "every constraint has a step"
        if self.trial.reach == "resolve":
            return (
                (self.constraint_match.is_correct, self.constraint_match.describe()) if self.constraint_match else None
            )
        return self._of_run()

    def _of_run(self) -> tuple[bool, str] | None:
        if self.result is None or self.outcome_errors is None:
            return None
        status, expect = self.result.status, self.task.expect
        if is_stopped_early(self.trial) and self.outcome_errors:
            claimed = self.trace.judgement is not None and self.trace.judgement.outcome == "done"
            return not claimed, f"the work was left undone, and the terminator {'missed' if claimed else 'saw'} it"
        wrong = [f"it ended {status}"] if expect and status not in expect.status else []
        wrong += self.outcome_errors + ["it asked for no approval"] * bool(
            self.expects_approval and not self.trace.stops
        )
        return not wrong, "; ".join(wrong) or f"it ended {status}, and {'the checks' if expect else 'the judge'} agree"
