"""Builds a runtime's roles from its settings, its models and any roles that the user swapped in."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from asusual.core import roles as protocols
from asusual.core.errors import SettingsError
from asusual.core.roles import BROWSER_USE, ROLE_METHODS
from asusual.core.settings import Settings
from asusual.graphs.resolving_roles import build_extractor, build_retriever
from asusual.nodes.checker.rules import RuleChecker
from asusual.nodes.guard import RuleGuard
from asusual.nodes.loop_detector import FingerprintLoopDetector
from asusual.nodes.planner.offline import RulePlanner
from asusual.nodes.policy.offline.policy import RulePolicy
from asusual.nodes.terminator.offline.terminator import RuleTerminator
from asusual.nodes.verifier import EffectVerifier
from asusual.tools.chat.role_models import RoleModels
from asusual.tools.embedder import Embedder

if TYPE_CHECKING:
    from asusual.tools.chat.chat import Chat


@dataclass
class Roles:
    """One implementation of each role in `core/roles.py`."""

    retriever: protocols.Retriever
    extractor: protocols.Extractor
    planner: protocols.Planner
    policy: protocols.Policy
    guard: protocols.Guard
    verifier: protocols.Verifier
    loop_detector: protocols.LoopDetector
    checker: protocols.Checker
    terminator: protocols.Terminator
    executor: protocols.Executor | None = None
    """If it is None, the `execute` subgraph carries out the plan."""

    @property
    def supports_free_text_steps(self) -> bool:
        """Whether a plan step of the kind `task` can be carried out."""
        return _supports_free_text_steps(self.policy, self.executor)

    @property
    def replays_skills(self) -> bool:
        """Whether skills can be replayed. The planner and the policy must both list "skill" in `step_kinds`."""
        both_can = all("skill" in getattr(role, "step_kinds", ()) for role in (self.planner, self.policy))
        return both_can and self.executor is None


def build_roles(settings: Settings, given: Mapping[str, object], embedder: Embedder, models: RoleModels) -> Roles:
    """Returns the roles. An object in `given` overrides a name in the settings, which overrides the default.

    Each default is the offline role. If the role has a version that uses a model, and a model is set, that version
    wraps it. It is imported only then, because importing it builds pydantic classes and reads a prompt.
    """
    choices = {role: given.get(role, getattr(settings, role)) for role in ROLE_METHODS}
    uses_browser_use = choices["executor"] == BROWSER_USE
    if uses_browser_use:  # It runs as the policy, inside the `execute` subgraph.
        choices |= {"executor": None, "policy": None}
    swapped: dict[str, Any] = {
        role: _instantiate_role(role, choice) for role, choice in choices.items() if choice is not None
    }
    policy = _build_policy(settings, embedder, models, uses_browser_use=uses_browser_use)
    policy_adapts = not isinstance(policy, RulePolicy) and swapped.keys().isdisjoint({"policy", "executor"})
    free_text = _supports_free_text_steps(swapped.get("policy", policy), swapped.get("executor"))
    defaults = Roles(
        retriever=build_retriever(embedder, models),
        extractor=build_extractor(embedder, models, supports_free_text_steps=free_text),
        planner=_build_planner(models),
        policy=policy,
        guard=RuleGuard(),
        verifier=EffectVerifier(),
        loop_detector=FingerprintLoopDetector(),
        checker=_build_checker(settings, embedder, models),
        terminator=_build_terminator(settings, models, policy_adapts=policy_adapts),
    )
    return replace(defaults, **swapped)


def _build_planner(models: RoleModels) -> protocols.Planner:
    if chat := models.for_role("planner"):
        from asusual.nodes.planner.model import ModelPlanner

        return ModelPlanner(chat, RulePlanner())
    return RulePlanner()


def _build_policy(
    settings: Settings, embedder: Embedder, models: RoleModels, *, uses_browser_use: bool
) -> protocols.Policy:
    offline = RulePolicy(embedder)
    chat = models.for_role("executor", "policy") if uses_browser_use else models.for_role("policy")
    if chat:
        from asusual.nodes.policy.model.browser_use import BrowserUsePolicy
        from asusual.nodes.policy.model.policy import ModelPolicy

        policy_class = BrowserUsePolicy if uses_browser_use else ModelPolicy
        return policy_class(chat, offline, page_chars=settings.page_chars, sees_trails=_may_see_history(chat, models))
    if uses_browser_use:
        raise SettingsError(f"The executor {BROWSER_USE} needs a model. Set ASUSUAL_MODEL or ASUSUAL_POLICY_MODEL.")
    return offline


def _build_checker(settings: Settings, embedder: Embedder, models: RoleModels) -> protocols.Checker:
    # The checker is shown pages, so by default it uses a model that is shown them anyway.
    if chat := models.for_role("checker", "terminator", "policy"):
        from asusual.nodes.checker.model.checker import ModelChecker

        sees_trails = _may_see_history(chat, models)
        return ModelChecker(chat, RuleChecker(), embedder, page_chars=settings.page_chars, sees_trails=sees_trails)
    return RuleChecker()


def _build_terminator(settings: Settings, models: RoleModels, *, policy_adapts: bool) -> protocols.Terminator:
    offline = RuleTerminator(policy_adapts=policy_adapts)
    if chat := models.for_role("terminator"):
        from asusual.nodes.terminator.model import ModelTerminator

        return ModelTerminator(chat, offline, page_chars=settings.page_chars)
    return offline


def _may_see_history(chat: "Chat", models: RoleModels) -> bool:
    """Only the extractor's model is shown the history: users keep it from other models by setting them apart."""
    return chat.shares_model_with(models.for_role("extractor"))


def _supports_free_text_steps(policy: object, executor: object | None) -> bool:
    """An executor, or a policy without `step_kinds`, is assumed to handle every kind of step."""
    return executor is not None or "task" in getattr(policy, "step_kinds", ["task"])


def validate_assistant_overrides(settings: Settings, chosen: Mapping[str, str]) -> None:
    """Raises `SettingsError` unless a caller of the graph may choose these models and roles.

    Any model may be named. A role must be one that the settings list, because naming a class imports it.
    """
    for name, value in chosen.items():
        if name in ROLE_METHODS:
            if value not in (BROWSER_USE, getattr(settings, name), *settings.assistant_roles):
                raise SettingsError(f"The {name} {value!r} is not on offer here. Add it to ASUSUAL_ASSISTANT_ROLES.")
        elif name not in Settings.model_fields or not (name == "model" or name.endswith("_model")):
            kind = "role with a model" if name.endswith("_model") else "role"
            raise SettingsError(f"There is no {kind} named {name.removesuffix('_model')!r}.")


def _instantiate_role(role: str, choice: object) -> object:
    """Returns the role's object, given the object itself, its class or the class's import path."""
    if isinstance(choice, str):
        try:
            choice = pkgutil.resolve_name(choice)
        except (ImportError, AttributeError, ValueError) as error:
            forms = f"{BROWSER_USE} or package.module:Class" if role == "executor" else "package.module:Class"
            raise SettingsError(f"The {role} {choice!r} cannot be loaded: {error}. Write {forms}.") from None
    if isinstance(choice, type):
        try:
            choice = choice()
        except TypeError as error:
            raise SettingsError(f"The {role} cannot be made without arguments: {error}. Pass an instance.") from None
    if not callable(getattr(choice, ROLE_METHODS[role], None)):
        raise SettingsError(
            f"{type(choice).__name__} cannot be the {role}: it needs an “async def {ROLE_METHODS[role]}”."
        )
    return choice
