"""Turns a trial's condition into the settings and roles that the agent runs with."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from asusual.core.settings import Settings
from asusual.evals import baselines
from asusual.evals.baselines.adaptive_agent import ScreenshotSource
from asusual.evals.baselines.common import HistoryView, HistoryWithoutSkills
from asusual.evals.conditions import (
    CONDITIONS_WITHOUT_SKILLS,
    INDUCTION_USAGE_KEY,
    PLAIN_EXTRACTOR_CONDITIONS,
    split_condition,
)
from asusual.evals.harness import ablations, oracles
from asusual.evals.harness.app_pool import browser_settings_for_apps
from asusual.evals.tasks import app_host
from asusual.evals.trial import Trial, is_stopped_early, oracle_roles
from asusual.graphs.roles import Roles
from asusual.graphs.runtime import AgentRuntime

_ACCESS_BY_CONDITION = {"no-history": "none", "pre-execution": "before", "on-demand": "on_demand"}
_VIEW_BY_CONDITION: dict[str, type[HistoryView]] = {
    "no-factual-memory": ablations.HistoryWithoutFacts,
    "no-preference-memory": ablations.HistoryWithoutPreferences,
    # Turning replay off is not enough: a skill in the memory can also tell the agent which site to use.
    "no-skills": HistoryWithoutSkills,
}


def build_trial_settings(trial: Trial, settings: Settings, ports: Mapping[str, int]) -> Settings:
    """Returns the settings for a trial. `ports` has the port of each app that is served for it."""
    parts = split_condition(trial.condition)
    access = next(
        (scheme for part, scheme in _ACCESS_BY_CONDITION.items() if part in parts),
        settings.access,
    )
    changes: dict[str, Any] = {"access": access}
    if parts & CONDITIONS_WITHOUT_SKILLS:
        changes |= {"use_skills": False, "learn_from_runs": False}
    if ports:
        changes |= browser_settings_for_apps(ports, settings)
    elif trial.task.app:  # no app is served, but its host must still be allowed
        changes["allowed_sites"] = [app_host(app) for app in (trial.task.app, trial.task.other_site) if app]
    return settings.model_copy(update=changes)


def build_trial_roles(trial: Trial, runtime: AgentRuntime, screenshots: ScreenshotSource | None = None) -> Roles:
    """Returns the runtime's roles with the trial's baselines, oracles and ablations applied, in that order."""
    parts = split_condition(trial.condition)
    roles = replace(runtime.roles, **_baseline_roles(parts, runtime, screenshots))
    replaced_by_oracle = oracle_roles(trial)
    if "extractor" in replaced_by_oracle:
        roles = replace(roles, extractor=oracles.OracleExtractor(trial.task))
    if "retriever" in replaced_by_oracle:
        roles = replace(roles, retriever=oracles.OracleRetriever(trial.task))
    for part, view in _VIEW_BY_CONDITION.items():
        if part in parts:
            roles = replace(roles, retriever=ablations.AblatedRetriever(roles.retriever, view))
    if "no-verifier" in parts:
        roles = replace(roles, verifier=ablations.NoOpVerifier())
    if "no-loop-detector" in parts:
        roles = replace(roles, loop_detector=ablations.NoOpLoopDetector())
    if is_stopped_early(trial):
        roles = replace(roles, policy=ablations.EarlyFinishPolicy(roles.policy))
    return roles


def _baseline_roles(parts: set[str], runtime: AgentRuntime, screenshots: ScreenshotSource | None) -> dict[str, Any]:
    roles: dict[str, Any] = {}
    if "top-k" in parts:
        roles["retriever"] = baselines.TopKEvents(runtime.embedder)
    if "adaptive-agent" in parts:
        roles["retriever"] = baselines.TrailPrefixes(runtime.embedder, runtime.settings.clip, screenshots)
    if "reconstructed-profile" in parts:
        roles["retriever"] = baselines.ReconstructedProfile(runtime.embedder, runtime.models.for_role("extractor"))
    if "pacmem" in parts:
        roles["retriever"] = baselines.PACMem(runtime.embedder, runtime.models.for_role("extractor"))
    if "awm" in parts:
        roles["retriever"] = baselines.AWM(runtime.embedder, runtime.models.for_role(INDUCTION_USAGE_KEY, "extractor"))
    if "reasoningbank" in parts:
        roles["retriever"] = baselines.ReasoningBank(
            runtime.embedder, runtime.models.for_role(INDUCTION_USAGE_KEY, "extractor")
        )
    if parts & PLAIN_EXTRACTOR_CONDITIONS and (chat := runtime.models.for_role("extractor")):
        if "adaptive-agent" in parts:  # choosing this condition implies consent to sending screenshots
            chat.vision = True
        roles["extractor"] = baselines.PlainExtractor(chat)
    if "browser-use" in parts:
        roles["executor"] = baselines.BrowserUseAgent(runtime.settings)
    return roles
