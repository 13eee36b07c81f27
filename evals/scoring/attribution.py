"""Puts a failure down to the first stage that broke, and to the role that broke it."""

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
    if facts.success_and_reason is None or facts.success_and_reason[0]:
        return None
    trace, why = facts.trace, facts.success_and_reason[1]
    if trace.error:
        return (
            _blame_role(trace.crashed_in, why)
            if trace.crashed_in
            else FailureAttribution(stage="environment", explanation=why)
        )
    if facts.trial.node and (facts.trial.reach in ("case", "retrieve", "plan") or is_stopped_early(facts.trial)):
        return _blame_role(facts.trial.node, why)
    return _attribute_before_planning(facts) or _attribute_to_planner(facts) or _attribute_in_browser(facts, why)


def _blame_role(role: str, why: str) -> FailureAttribution:
    return FailureAttribution(stage=STAGE_BY_ROLE[role], role=role, explanation=why)


def _attribute_before_planning(facts: TrialAnalysis) -> FailureAttribution | None:
    match, resolution, opinion = facts.constraint_match, facts.trace.resolution, facts.opinion
    if opinion and facts.result:
        if opinion.site_found and opinion.preferences_found:
            return None
        retrieval, stated = facts.trace.retrieval, facts.gold and not facts.gold.preferences
        return _blame_role(
            "extractor" if stated or (retrieval and (retrieval.ranked or retrieval.others)) else "retriever",
            opinion.reasons,
        )
    if match and facts.gold and not match.is_correct:
        from_history = [each for each in match.missed if each in facts.gold.preferences]
        if unseen := [each.constraint.describe() for each in from_history if not facts.was_retrieved(each)]:
            return _blame_role("retriever", f"nothing that was retrieved shows {'; '.join(unseen)}")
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
            "planner", "; ".join(f"no step serves {each.describe()}" for each in facts.unplanned_constraints)
        )
    if facts.result and facts.result.stage == "planning":
        return _blame_role("planner", facts.result.reason or "")
    return None


def _attribute_in_browser(facts: TrialAnalysis, why: str) -> FailureAttribution:
    trace, result, judgement = facts.trace, facts.result, facts.trace.judgement
    assert result, "a trial that has neither crashed nor failed earlier has run"
    why = f"{why}. {result.reason}" if result.reason else why
    actor = "executor" if trace.own_executor or facts.trial.node == "executor" else "policy"
    if result.stage == "environment":
        return FailureAttribution(stage="environment", explanation=why)
    if trace.resolution is None and trace.own_executor:  # the peer ran alone
        return _blame_role("executor", why)
    missed = facts.expects_approval and not trace.stops and not facts.outcome_errors
    if missed or (facts.expects_approval is False and trace.stops):
        return _blame_role("guard", f"it stopped {'; '.join(trace.stops) or 'nothing'}: {why}")
    if wrong := facts.misjudged_actions:
        return _blame_role("verifier", f"it said {wrong[0].verdict} of {wrong[0].action}: {why}")
    if false := facts.false_alarms:
        return _blame_role("loop_detector", f"a false alarm after step {false[0].after_step}: {why}")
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
    if result.status == "done" and facts.gold is None and facts.opinion is None:
        return _blame_role("extractor", f"every constraint held, so they were not the right ones: {why}")
    return _blame_role(actor, why)
