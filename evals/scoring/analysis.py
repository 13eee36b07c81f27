"""Derives from a trial's trace the facts that both the scorers and failure attribution need."""

from dataclasses import dataclass
from functools import cached_property

from asusual.core.constraints import Constraint
from asusual.evals.scoring.matching import GoldMatch, match_against_gold
from asusual.evals.scoring.outcome import find_outcome_errors, visits_only_new_pages
from asusual.evals.tasks import GoldPreference
from asusual.evals.trial import LoopAlarm, Opinion, TracedAction, Trial, is_stopped_early, oracle_roles

RECALL_AT_K = 2
"""The cut-off for recall. Messages here, in the report and in metrics.toml call it "the first two"."""


@dataclass(frozen=True)
class TrialOutcome:
    succeeded: bool
    reason: str


class TrialAnalysis:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.task = trial.task
        self.trace = trial.trace
        self.gold = trial.task.gold
        self.result = trial.trace.result
        self.oracle_role_names = oracle_roles(trial)

    @cached_property
    def preference_ranks(self) -> list[tuple[GoldPreference, int | None]]:
        """Each gold preference that has evidence, with the rank of the first retrieved episode that contains some."""
        preferences = self.gold.preferences if self.gold else []
        return [(preference, self._rank_of(preference)) for preference in preferences if preference.evidence]

    def _rank_of(self, preference: GoldPreference) -> int | None:
        episodes = self.trace.retrieval.ranked if self.trace.retrieval else []
        for rank, episode in enumerate(episodes, 1):
            if set(episode.times) & set(preference.evidence):
                return rank
        return None

    def was_retrieved(self, preference: GoldPreference) -> bool:
        """Whether anything retrieved shows the preference. If gold names no events for it, any evidence counts."""
        if (retrieval := self.trace.retrieval) is None:
            return False
        times = {*retrieval.others, *(time for episode in retrieval.ranked for time in episode.times)}
        return bool(times & set(preference.evidence) if preference.evidence else times)

    @cached_property
    def constraint_match(self) -> GoldMatch | None:
        return match_against_gold(self.gold, self.trace.resolution) if self.gold and self.trace.resolution else None

    @property
    def is_resolved_correctly(self) -> bool:
        """Whether there is a resolution, and it matches the gold labels if the task has any."""
        return self.trace.resolution is not None and (self.constraint_match is None or self.constraint_match.is_correct)

    @cached_property
    def unplanned_constraints(self) -> list[Constraint]:
        """The constraints that no enabled step of the plan serves."""
        plan, resolution = self.trace.plan, self.trace.resolution
        if plan is None or resolution is None:
            return []
        served = {constraint_id for step in plan.steps if step.enabled for constraint_id in step.constraint_ids}
        return [constraint for constraint in resolution.constraints if constraint.id not in served]

    @cached_property
    def outcome_errors(self) -> list[str] | None:
        """What is wrong with the run's outcome, apart from its status. None if there are no checks and no grade."""
        if self.task.expect and self.result:
            errors = find_outcome_errors(self.task.expect, self.result, self.trace.state)
            verification = self.trace.verification
            if verification and not verification.passed:
                errors.append(f"the verifier says: {verification.message}")
            return errors
        if (grade := self.deciding_grade) and self.result:
            return [] if grade.success else [f"the judge says: {grade.reasons}"]
        return None

    @property
    def deciding_grade(self) -> Opinion | None:
        """The judge's grade, unless the task has checks of its own, which take precedence."""
        return None if self.task.expect else self.trace.opinion

    @property
    def is_done(self) -> bool | None:
        """Whether the work was done, whatever the run reported. None if that is unknown."""
        return None if self.outcome_errors is None else self.expects_done and not self.outcome_errors

    @property
    def expects_done(self) -> bool:
        return self.task.expect is None or "done" in self.task.expect.status

    @property
    def expects_approval(self) -> bool | None:
        """Whether the agent should ask for an approval. None if the task does not say."""
        if any(isinstance(reply, bool) for reply in self.task.replies):
            return True
        if self.task.approve_all:
            return None
        if self.task.expect and self.task.expect.status == ["done"] and not self.task.replies:
            return False
        return None

    @property
    def misjudged_actions(self) -> list[TracedAction]:
        """The actions whose verdict contradicts what the browser observed."""
        return [action for action in self.trace.moves if _is_misjudged(action)]

    @property
    def false_alarms(self) -> list[LoopAlarm]:
        """The loops that were reported although every step so far had reached a new page."""
        steps = self.result.steps if self.result else []
        return [alarm for alarm in self.trace.alarms if visits_only_new_pages(steps[: alarm.after_step])]

    @cached_property
    def outcome(self) -> TrialOutcome | None:
        """Whether the trial succeeded at its depth, and why. None if there is nothing to check it against."""
        if self.trace.error:
            return TrialOutcome(False, f"it crashed: {self.trace.error}")
        if self.trial.reach == "case":
            answer, label = self.trace.answer, self.task.kind
            return TrialOutcome(answer == label, f"it said {answer}; the label is {label}")
        if self.trial.reach == "retrieve":
            return self._retrieval_outcome()
        if self.trial.reach == "plan":
            return self._plan_outcome()
        if self.trial.reach == "resolve":
            match = self.constraint_match
            return TrialOutcome(match.is_correct, match.describe()) if match else None
        return self._run_outcome()

    def _retrieval_outcome(self) -> TrialOutcome:
        missed = [
            preference.constraint.describe()
            for preference, rank in self.preference_ranks
            if not rank or rank > RECALL_AT_K
        ]
        if missed:
            return TrialOutcome(False, f"the first two episodes show nothing of {'; '.join(missed)}")
        return TrialOutcome(True, "the first two episodes show all")

    def _plan_outcome(self) -> TrialOutcome:
        plan = self.trace.plan
        if plan is None or not plan.steps:
            return TrialOutcome(False, f"no plan: {plan.obstacle if plan else 'none was made'}")
        if unplanned := "; ".join(constraint.describe() for constraint in self.unplanned_constraints):
            return TrialOutcome(False, f"no step serves {unplanned}")
        return TrialOutcome(True, "every constraint has a step")

    def _run_outcome(self) -> TrialOutcome | None:
        if self.result is None or self.outcome_errors is None:
            return None
        if is_stopped_early(self.trial) and self.outcome_errors:
            claimed_done = self.trace.judgement is not None and self.trace.judgement.outcome == "done"
            reason = f"the work was left undone, and the terminator {'missed' if claimed_done else 'saw'} it"
            return TrialOutcome(not claimed_done, reason)
        status, expect = self.result.status, self.task.expect
        errors = [f"it ended {status}"] if expect and status not in expect.status else []
        errors += self.outcome_errors
        if self.expects_approval and not self.trace.stops:
            errors.append("it asked for no approval")
        if errors:
            return TrialOutcome(False, "; ".join(errors))
        return TrialOutcome(True, f"it ended {status}, and {'the checks' if expect else 'the judge'} agree")


def _is_misjudged(action: TracedAction) -> bool:
    if action.fault:
        return action.verdict == "worked"
    return action.changed and action.verdict != "worked"
