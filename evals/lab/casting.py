"""The settings and roles for one trial."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from asusual.core.settings import Settings
from asusual.evals import baselines
from asusual.evals.baselines.adaptive_agent import ScreenshotSource
from asusual.evals.baselines.experience import INDUCTION
from asusual.evals.conditions import PLAIN_EXTRACTOR, WITHOUT_SKILLS, parts_of
from asusual.evals.lab import stand_ins
from asusual.evals.lab.apps import browser_settings
from asusual.evals.trial import Trial
from asusual.graphs.roles import Roles
from asusual.graphs.runtime import Runtime

_ACCESS = {"no-history": "none", "pre-execution": "before", "on-demand": "on_demand"}
_AFTER_EXTRACTION = ("planner", "executor", "policy", "terminator")


def given_gold(trial: Trial) -> set[str]:
    """The roles whose part gold plays, and which therefore get no score."""
    parts = parts_of(trial.condition)
    if "oracle" in parts or trial.node in _AFTER_EXTRACTION:
        return {"retriever", "extractor"}
    return {"retriever"} if "whole-profile" in parts or trial.node == "extractor" else set()


def cut_short(trial: Trial) -> bool:
    """A terminator that is scored alone sees half of its tasks left undone."""
    return trial.node == "terminator" and zlib.crc32(trial.task.id.encode()) % 2 == 0


def settings_for(trial: Trial, settings: Settings, ports: Mapping[str, int]) -> Settings:
    """`ports` are those of the apps that are being served for it."""
    access = next((scheme for part, scheme in _ACCESS.items() if part in parts_of(trial.condition)), settings.access)
    changes: dict[str, Any] = {"access": access}
    if parts_of(trial.condition) & WITHOUT_SKILLS:
        changes |= {"use_skills": False, "learn_from_runs": False}
    if ports:
        changes |= browser_settings(ports, settings)
    elif trial.task.app:  # the user's own allowed sites do not name it
        changes["allowed_sites"] = [f"{app}.test" for app in (trial.task.app, trial.task.other_site) if app]
    return settings.model_copy(update=changes)


def roles_for(trial: Trial, runtime: Runtime, screenshots: ScreenshotSource | None = None) -> Roles:
    parts, gold = parts_of(trial.condition), given_gold(trial)
    roles = replace(runtime.roles, **_baselines(parts, runtime, screenshots))
    if "extractor" in gold:
        roles = replace(roles, extractor=stand_ins.GoldExtractor(trial.task))
    if gold:
        roles = replace(roles, retriever=stand_ins.GoldEvidence(trial.task))
    if "no-factual-memory" in parts:
        roles = replace(roles, retriever=stand_ins.Partial(roles.retriever, stand_ins.WithoutFacts))
    if "no-preference-memory" in parts:
        roles = replace(roles, retriever=stand_ins.Partial(roles.retriever, stand_ins.WithoutPreferences))
    if "no-skills" in parts:  # a copy of the user's memory may hold some that also tell where a request is done
        roles = replace(roles, retriever=stand_ins.Partial(roles.retriever, stand_ins.WithoutSkills))
    if "no-verifier" in parts:
        roles = replace(roles, verifier=stand_ins.Trusting())
    if "no-loop-detector" in parts:
        roles = replace(roles, loop_detector=stand_ins.Oblivious())
    return replace(roles, policy=stand_ins.Hasty(roles.policy)) if cut_short(trial) else roles


def _baselines(parts: set[str], runtime: Runtime, screenshots: ScreenshotSource | None) -> dict[str, Any]:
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
        chosen["retriever"] = baselines.AWM(runtime.embedder, runtime.models.for_role(INDUCTION, "extractor"))
    if "reasoningbank" in parts:
        chosen["retriever"] = baselines.ReasoningBank(runtime.embedder, runtime.models.for_role(INDUCTION, "extractor"))
    if parts & PLAIN_EXTRACTOR and (chat := runtime.models.for_role("extractor")):
        chat.vision |= "adaptive-agent" in parts  # to choose this condition is to ask for screenshots to be sent
        chosen["extractor"] = baselines.PlainExtractor(chat)
    if "browser-use" in parts:
        chosen["executor"] = baselines.BrowserUseAgent(runtime.settings)
    return chosen
