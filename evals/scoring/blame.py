"""Puts a failure down to the first stage that broke, and to the role that broke it."""

from pydantic import BaseModel

from asusual.core.execution import Stage
from asusual.evals.lab.casting import cut_short
from asusual.evals.scoring.facts import Facts
from asusual.evals.scoring.outcome import looped

STAGE_OF: dict[str, Stage] = {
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


class Blame(BaseModel):
    stage: Stage
    role: str | None = None
    explanation: str


def blame(facts: Facts) -> Blame | None:
    if facts.verdict is None or facts.verdict[0]:
        return None
    trace, why = facts.trace, facts.verdict[1]
    if trace.error:
        return _on(trace.crashed_in, why) if trace.crashed_in else Blame(stage="environment", explanation=why)
    if facts.trial.node and (facts.trial.reach in ("case", "retrieve", "plan") or cut_short(facts.trial)):
        return _on(facts.trial.node, why)
    return _before_planning(facts) or _in_planning(facts) or _in_browser(facts, why)


def _on(role: str, why: str) -> Blame:
    return Blame(stage=STAGE_OF[role], role=role, explanation=why)


def _before_planning(facts: Facts) -> Blame | None:
    match, resolution, opinion = facts.match, facts.trace.resolution, facts.opinion
    if opinion and facts.result:
        if opinion.site_found and opinion.preferences_found:
            return None
        retrieval, stated = facts.trace.retrieval, facts.gold and not facts.gold.preferences
        return _on(
            "extractor" if stated or (retrieval and (retrieval.ranked or retrieval.others)) else "retriever",
            opinion.reasons,
        )
    if match and facts.gold and not match.sound:
        from_history = [each for each in match.missed if each in facts.gold.preferences]
        if unseen := [each.constraint.describe() for each in from_history if not facts.was_retrieved(each)]:
            return _on("retriever", f"nothing that was retrieved shows {'; '.join(unseen)}")
        return _on("extractor", match.describe())
    if resolution and resolution.questions and facts.trace.plan is None:
        return _on("extractor", f'asked "{resolution.questions[0].text}"')
    return None


def _in_planning(facts: Facts) -> Blame | None:
    plan = facts.trace.plan
    if plan and not plan.steps:
        return _on("planner", f"no plan: {plan.obstacle or 'it gave no steps'}")
    if facts.unplanned:
        return _on("planner", "; ".join(f"no step serves {each.describe()}" for each in facts.unplanned))
    if facts.result and facts.result.stage == "planning":
        return _on("planner", facts.result.reason or "")
    return None


def _in_browser(facts: Facts, why: str) -> Blame:
    trace, result, judgement = facts.trace, facts.result, facts.trace.judgement
    assert result, "a trial that has neither crashed nor failed earlier has run"
    why = f"{why}. {result.reason}" if result.reason else why
    actor = "executor" if trace.own_executor or facts.trial.node == "executor" else "policy"
    if result.stage == "environment":
        return Blame(stage="environment", explanation=why)
    if trace.resolution is None and trace.own_executor:  # the peer ran alone
        return _on("executor", why)
    missed = facts.approval_due and not trace.stops and not facts.faults
    if missed or (facts.approval_due is False and trace.stops):
        return _on("guard", f"it stopped {'; '.join(trace.stops) or 'nothing'}: {why}")
    if wrong := facts.misjudged:
        return _on("verifier", f"it said {wrong[0].verdict} of {wrong[0].action}: {why}")
    if false := facts.false_alarms:
        return _on("loop_detector", f"a false alarm after step {false[0].after_step}: {why}")
    if not facts.faults and facts.to_be_done:
        return _on("checker" if trace.checks_hold is False else "terminator", f"the outcome is right, but {why}")
    if looped(result.steps) or result.stage == "loop":
        return Blame(stage="loop", role=actor if trace.alarms else "loop_detector", explanation=why)
    if result.stage == "termination" and judgement is None:  # a budget ran out
        return Blame(stage="termination", role=actor, explanation=why)
    if result.status == "done" and not facts.to_be_done:
        return _on("terminator", why)
    if result.status == "done" and facts.gold is None and facts.opinion is None:
        return _on("extractor", f"every constraint held, so they were not the right ones: {why}")
    return _on(actor, why)
