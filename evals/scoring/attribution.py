"""Attributes a failed trial to the first stage that went wrong, and to the role that is responsible."""

from pydantic import BaseModel

from asusual.core.execution import Stage
from asusual.evals.scoring.analysis import TrialAnalysis
from asusual.evals.scoring.outcome import has_loop
from asusual.evals.trial import is_stopped_early

STAGE_BY_ROLE: dict[str, Stage] = {
    "retriever": "retrieval",
    "extractor": "extraction",
    "planner": "planning",
    "executor": "action",
    "policy": "action",
    "guard": "action",
    "verifier": "action",
    "loop_detector": "loop",
    "checker": "termination",
    "terminator": "termination",
}


class FailureAttribution(BaseModel):
    stage: Stage
    role: str | None = None
    explanation: str


def attribute_failure(facts: TrialAnalysis) -> FailureAttribution | None:
    """Returns the cause of the trial's failure, or None if it is not known to have failed."""
    if facts.outcome is None or facts.outcome.succeeded:
        return None
    trial, trace, why = facts.trial, facts.trace, facts.outcome.reason
    if trace.error and trace.crashed_in:
        return _blame_role(trace.crashed_in, why)
    if trace.error:
        return FailureAttribution(stage="environment", explanation=why)
    if trial.node and (trial.reach in ("case", "retrieve", "plan") or is_stopped_early(trial)):
        return _blame_role(trial.node, why)
    return _attribute_before_planning(facts) or _attribute_to_planner(facts) or _attribute_in_browser(facts, why)


def _blame_role(role: str, why: str) -> FailureAttribution:
    return FailureAttribution(stage=STAGE_BY_ROLE[role], role=role, explanation=why)


def _attribute_before_planning(facts: TrialAnalysis) -> FailureAttribution | None:
    """A missed preference is the retriever's failure if its evidence was not retrieved, and else the extractor's."""
    match, resolution, grade = facts.constraint_match, facts.trace.resolution, facts.deciding_grade
    if grade and facts.result:
        if grade.site_found and grade.preferences_found:
            return None
        retrieval = facts.trace.retrieval
        needs_no_history = facts.gold and not facts.gold.preferences
        has_evidence = retrieval and (retrieval.ranked or retrieval.others)
        return _blame_role("extractor" if needs_no_history or has_evidence else "retriever", grade.reasons)
    if match and facts.gold and not match.is_correct:
        not_retrieved = [
            preference.constraint.describe()
            for preference in match.missed
            if preference in facts.gold.preferences and not facts.was_retrieved(preference)
        ]
        if not_retrieved:
            return _blame_role("retriever", f"nothing that was retrieved shows {'; '.join(not_retrieved)}")
        return _blame_role("extractor", match.describe())
    if resolution and resolution.questions and facts.trace.plan is None:
        return _blame_role("extractor", f'asked "{resolution.questions[0].text}"')
    return None


def _attribute_to_planner(facts: TrialAnalysis) -> FailureAttribution | None:
    plan = facts.trace.plan
    if plan and not plan.steps:
        return _blame_role("planner", f"no plan: {plan.obstacle or 'it gave no steps'}")
    if facts.unplanned_constraints:
        return _blame_role(
            "planner",
            "; ".join(f"no step serves {constraint.describe()}" for constraint in facts.unplanned_constraints),
        )
    if facts.result and facts.result.stage == "planning":
        return _blame_role("planner", facts.result.reason or "")
    return None


def _attribute_in_browser(facts: TrialAnalysis, why: str) -> FailureAttribution:
    """Blames the first role that the trace contradicts, and otherwise the role that chose the actions."""
    trace, result, judgement = facts.trace, facts.result, facts.trace.judgement
    assert result, "a trial that has neither crashed nor failed earlier has run"
    why = f"{why}. {result.reason}" if result.reason else why
    actor = "executor" if trace.own_executor or facts.trial.node == "executor" else "policy"
    if result.stage == "environment":
        return FailureAttribution(stage="environment", explanation=why)
    if trace.resolution is None and trace.own_executor:  # browser-use's Agent ran without our other roles
        return _blame_role("executor", why)
    missed_approval = facts.expects_approval and not trace.stops and not facts.outcome_errors
    if missed_approval or (facts.expects_approval is False and trace.stops):
        return _blame_role("guard", f"it stopped {'; '.join(trace.stops) or 'nothing'}: {why}")
    if misjudged := facts.misjudged_actions:
        return _blame_role("verifier", f"it said {misjudged[0].verdict} of {misjudged[0].action}: {why}")
    if false_alarms := facts.false_alarms:
        return _blame_role("loop_detector", f"a false alarm after step {false_alarms[0].after_step}: {why}")
    if not facts.outcome_errors and facts.expects_done:
        return _blame_role(
            "checker" if trace.checks_hold is False else "terminator", f"the outcome is right, but {why}"
        )
    if has_loop(result.steps) or result.stage == "loop":
        return FailureAttribution(stage="loop", role=actor if trace.alarms else "loop_detector", explanation=why)
    if result.stage == "termination" and judgement is None:  # a budget ran out
        return FailureAttribution(stage="termination", role=actor, explanation=why)
    if result.status == "done" and not facts.expects_done:
        return _blame_role("terminator", why)
    if result.status == "done" and facts.gold is None and facts.deciding_grade is None:
        return _blame_role("extractor", f"every constraint held, so they were not the right ones: {why}")
    return _blame_role(actor, why)
