"""The one place where settings and keywords become roles."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from asusual.core import roles as protocols
from asusual.core.errors import SettingsError
from asusual.core.roles import BROWSER_USE, ROLE_METHODS
from asusual.core.settings import Settings
from asusual.nodes.checker.rules import RuleChecker
from asusual.nodes.extractor.offline.deferring import DeferringExtractor
from asusual.nodes.extractor.offline.extractor import RuleExtractor
from asusual.nodes.extractor.offline.skills.extractors import RepeatExtractor, SkillExtractor
from asusual.nodes.guard import RuleGuard
from asusual.nodes.loop_detector import FingerprintLoopDetector
from asusual.nodes.planner.offline import RulePlanner
from asusual.nodes.policy.offline.policy import RulePolicy
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.nodes.terminator.offline.terminator import RuleTerminator
from asusual.nodes.verifier import EffectVerifier
from asusual.tools.chat.role_models import RoleModels
from asusual.tools.embedder import Embedder


@dataclass
class Roles:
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
    """None stands for the `execute` subgraph."""

    @property
    def supports_free_text_steps(self) -> bool:
        """Whether a step in free words can be carried out. A policy without `step_kinds` can do any step."""
        return self.executor is not None or "task" in getattr(self.policy, "step_kinds", ["task"])

    @property
    def replays_skills(self) -> bool:
        """A planner and a policy say that they can by listing "skill" in `step_kinds`."""
        able = all("skill" in getattr(role, "step_kinds", ()) for role in (self.planner, self.policy))
        return able and self.executor is None


def build_roles(settings: Settings, given: Mapping[str, object], embedder: Embedder, models: RoleModels) -> Roles:
    """A keyword beats a name in the settings, which beats the default."""
    named = {role: given.get(role, getattr(settings, role)) for role in ROLE_METHODS}
    if wants_browser_use := named["executor"] == BROWSER_USE:
        named |= {"executor": None, "policy": None}
    own: dict[str, Any] = {role: _instantiate_role(role, each) for role, each in named.items() if each is not None}
    size, reader = settings.page_chars, models.for_role("extractor")
    roles = Roles(
        retriever=MemoryRetriever(embedder),
        extractor=SkillExtractor(RuleExtractor(embedder), embedder),
        planner=RulePlanner(),
        policy=RulePolicy(embedder),
        guard=RuleGuard(),
        verifier=EffectVerifier(),
        loop_detector=FingerprintLoopDetector(),
        checker=RuleChecker(),
        terminator=RuleTerminator(),
    )
    # Each model role is imported only if it has a model: it builds pydantic classes and reads its prompt on import.
    if models.has_own_model("reranker") and (chat := models.for_role("reranker")):
        from asusual.nodes.retriever.model import RerankingRetriever

        roles.retriever = RerankingRetriever(chat, roles.retriever)
    if chat := models.for_role("planner"):
        from asusual.nodes.planner.model import ModelPlanner

        roles.planner = ModelPlanner(chat, roles.planner)
    chat = models.for_role("executor", "policy") if wants_browser_use else models.for_role("policy")
    if wants_browser_use and chat is None:
        raise SettingsError(f"The executor {BROWSER_USE} needs a model. Set ASUSUAL_MODEL or ASUSUAL_POLICY_MODEL.")
    if chat:
        from asusual.nodes.policy.model.browser_use import BrowserUsePolicy
        from asusual.nodes.policy.model.policy import ModelPolicy

        kind = BrowserUsePolicy if wants_browser_use else ModelPolicy
        # Someone who keeps their history away from the browsing model has given the extractor another one.
        roles.policy = kind(chat, roles.policy, page_chars=size, sees_trails=chat.shares_model_with(reader))
        roles.terminator = RuleTerminator(policy_adapts=own.keys().isdisjoint({"policy", "executor"}))
    # The checker is shown pages, so by default it uses a model that is shown them anyway.
    if chat := models.for_role("checker", "terminator", "policy"):
        from asusual.nodes.checker.model.checker import ModelChecker

        roles.checker = ModelChecker(
            chat, roles.checker, embedder, page_chars=size, sees_trails=chat.shares_model_with(reader)
        )
    if chat := models.for_role("terminator"):
        from asusual.nodes.terminator.model import ModelTerminator

        roles.terminator = ModelTerminator(chat, roles.terminator, page_chars=size)
    if reader:
        from asusual.nodes.extractor.model.extractor import ModelExtractor

        roles.extractor = ModelExtractor(reader, roles.extractor)
    elif replace(roles, **own).supports_free_text_steps:
        roles.extractor = DeferringExtractor(roles.extractor)
    roles.extractor = RepeatExtractor(roles.extractor)
    return replace(roles, **own)


def validate_assistant_overrides(settings: Settings, chosen: Mapping[str, str]) -> None:
    """A caller of the graph may name any model, but only code that the settings list, since naming it imports it."""
    for name, value in chosen.items():
        if name in ROLE_METHODS:
            if value not in (BROWSER_USE, getattr(settings, name), *settings.assistant_roles):
                raise SettingsError(f"The {name} {value!r} is not on offer here. Add it to ASUSUAL_ASSISTANT_ROLES.")
        elif name not in Settings.model_fields or not (name == "model" or name.endswith("_model")):
            kind = "role with a model" if name.endswith("_model") else "role"
            raise SettingsError(f"There is no {kind} named {name.removesuffix('_model')!r}.")


def _instantiate_role(role: str, own: object) -> object:
    if isinstance(own, str):
        try:
            own = pkgutil.resolve_name(own)
        except (ImportError, AttributeError, ValueError) as error:
            forms = f"{BROWSER_USE} or package.module:Class" if role == "executor" else "package.module:Class"
            raise SettingsError(f"The {role} {own!r} cannot be loaded: {error}. Write {forms}.") from None
    if isinstance(own, type):
        try:
            own = own()
        except TypeError as error:
            raise SettingsError(f"The {role} cannot be made without arguments: {error}. Pass an instance.") from None
    if not callable(getattr(own, ROLE_METHODS[role], None)):
        raise SettingsError(f"{type(own).__name__} cannot be the {role}: it needs an “async def {ROLE_METHODS[role]}”.")
    return own
