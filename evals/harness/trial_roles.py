"""The settings and roles for one trial."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from asusual.core.settings import Settings
from asusual.evals import baselines
from asusual.evals.baselines.adaptive_agent import ScreenshotSource
from asusual.evals.baselines.advice import INDUCTION_USAGE_KEY
from asusual.evals.conditions import CONDITIONS_WITHOUT_SKILLS, PLAIN_EXTRACTOR_CONDITIONS, split_condition
from asusual.evals.harness import ablations
from asusual.evals.harness.app_pool import browser_settings_for_apps
from asusual.evals.trial import Trial
from asusual.graphs.roles import Roles
from asusual.graphs.runtime import AgentRuntime

_ACCESS_BY_CONDITION = {"no-history": "none", "pre-execution": "before", "on-demand": "on_demand"}
_ROLES_AFTER_EXTRACTION = ("planner", "executor", "policy", "terminator")


def oracle_roles(trial: Trial) -> set[str]:
    """The roles whose part gold plays, and which therefore get no score."""
    parts = split_condition(trial.condition)
    if "oracle" in parts or trial.node in _ROLES_AFTER_EXTRACTION:
        return {"retriever", "extractor"}
    return {"retriever"} if "whole-profile" in parts or trial.node == "extractor" else set()


def is_stopped_early(trial: Trial) -> bool:
    """A terminator that is scored alone sees half of its tasks left undone."""
    return trial.node == "terminator" and zlib.crc32(trial.task.id.encode()) % 2 == 0


def build_trial_settings(trial: Trial, settings: Settings, ports: Mapping[str, int]) -> Settings:
    """`ports` are those of the apps that are being served for it."""
    access = next(
        (scheme for part, scheme in _ACCESS_BY_CONDITION.items() if part in split_condition(trial.condition)),
        settings.access,
    )
    changes: dict[str, Any] = {"access": access}
    if split_condition(trial.condition) & CONDITIONS_WITHOUT_SKILLS:
        changes |= {"use_skills": False, "learn_from_runs": False}
    if ports:
        changes |= browser_settings_for_apps(ports, settings)
    elif trial.task.app:  # the user's own allowed sites do not name it
        changes["allowed_sites"] = [f"{app}.test" for app in (trial.task.app, trial.task.other_site) if app]
    return settings.model_copy(update=changes)


def build_trial_roles(trial: Trial, runtime: AgentRuntime, screenshots: ScreenshotSource | None = None) -> Roles:
    parts, gold = split_condition(trial.condition), oracle_roles(trial)
    roles = replace(runtime.roles, **_baseline_roles(parts, runtime, screenshots))
    if "extractor" in gold:
        roles = replace(roles, extractor=ablations.OracleExtractor(trial.task))
    if gold:
        roles = replace(roles, retriever=ablations.OracleRetriever(trial.task))
    if "no-factual-memory" in parts:
        roles = replace(roles, retriever=ablations.AblatedRetriever(roles.retriever, ablations.HistoryWithoutFacts))
    if "no-preference-memory" in parts:
        roles = replace(
            roles, retriever=ablations.AblatedRetriever(roles.retriever, ablations.HistoryWithoutPreferences)
        )
    if "no-skills" in parts:  # a copy of the user's memory may hold some that also tell where a request is done
        roles = replace(roles, retriever=ablations.AblatedRetriever(roles.retriever, ablations.HistoryWithoutSkills))
    if "no-verifier" in parts:
        roles = replace(roles, verifier=ablations.NoOpVerifier())
    if "no-loop-detector" in parts:
        roles = replace(roles, loop_detector=ablations.NoOpLoopDetector())
    return replace(roles, policy=ablations.EarlyFinishPolicy(roles.policy)) if is_stopped_early(trial) else roles


def _baseline_roles(parts: set[str], runtime: AgentRuntime, screenshots: ScreenshotSource | None) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    if "top-k" in parts:
        chosen["retriever"] = baselines.TopKEvents(runtime.embedder)
    if "adaptive-agent" in parts:
        chosen["retriever"] = baselines.TrailPrefixes(runtime.embedder, runtime.settings.clip, screenshots)
    if "reconstructed-profile" in parts:
        chosen["retriever"] = baselines.ReconstructedProfile(runtime.embedder, runtime.models.for_role("extractor"))
    if "pacmem" in parts:
        chosen["retriever"] = baselines.PACMem(runtime.embedder, runtime.models.for_role("extractor"))
    if "awm" in parts:
        chosen["retriever"] = baselines.AWM(runtime.embedder, runtime.models.for_role(INDUCTION_USAGE_KEY, "extractor"))
    if "reasoningbank" in parts:
        chosen["retriever"] = baselines.ReasoningBank(
            runtime.embedder, runtime.models.for_role(INDUCTION_USAGE_KEY, "extractor")
        )
    if parts & PLAIN_EXTRACTOR_CONDITIONS and (chat := runtime.models.for_role("extractor")):
        chat.vision |= "adaptive-agent" in parts  # to choose this condition is to ask for screenshots to be sent
        chosen["extractor"] = baselines.PlainExtractor(chat)
    if "browser-use" in parts:
        chosen["executor"] = baselines.BrowserUseAgent(runtime.settings)
    return chosen
