"""The one place where settings and keywords become roles."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from asusual.core import roles as protocols
from asusual.core.errors import SettingsError
from asusual.core.settings import Settings
from asusual.nodes.checker.rules import RuleChecker
from asusual.nodes.extractor.counting import CountingExtractor
from asusual.nodes.extractor.model import ModelExtractor
from asusual.nodes.guard import RuleGuard
from asusual.nodes.loop_detector import FingerprintLoopDetector
from asusual.nodes.planner.model import ModelPlanner
from asusual.nodes.planner.rules import RulePlanner
from asusual.nodes.policy.model import ModelPolicy
from asusual.nodes.policy.offline.rules import RulePolicy
from asusual.nodes.retriever.model import RerankingRetriever
from asusual.nodes.retriever.search import MemoryRetriever
from asusual.nodes.terminator.model import ModelTerminator
from asusual.nodes.terminator.rules import RuleTerminator
from asusual.nodes.verifier import EffectVerifier
from asusual.tools.chat.models import Models
from asusual.tools.embedder import Embedder

METHODS = {
    "retriever": "retrieve",
    "extractor": "extract",
    "planner": "plan",
    "executor": "execute",
    "policy": "decide",
    "guard": "assess",
    "verifier": "verify",
    "loop_detector": "detect",
    "checker": "check",
    "terminator": "judge",
}


@dataclass(frozen=True)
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
    def takes_free_steps(self) -> bool:
        """Whether a step in free words can be carried out. A policy without `step_kinds` can do any step."""
        return self.executor is not None or "task" in getattr(self.policy, "step_kinds", ["task"])


def choose_roles(settings: Settings, given: Mapping[str, object], embedder: Embedder, models: Models) -> Roles:
    """A keyword beats a name in the settings, which beats the default."""

    def helped(role: str, wrapper: Any, base: object) -> object:
        chat = models.for_role(role)
        return wrapper(chat, base) if chat else base

    chosen: dict[str, Any] = {
        "retriever": helped("reranker", RerankingRetriever, MemoryRetriever(embedder)),
        "extractor": helped("extractor", ModelExtractor, CountingExtractor(embedder)),
        "planner": helped("planner", ModelPlanner, RulePlanner()),
        "policy": helped("policy", ModelPolicy, RulePolicy(embedder)),
        "terminator": helped("terminator", ModelTerminator, RuleTerminator()),
        "checker": RuleChecker(),
        "guard": RuleGuard(),
        "verifier": EffectVerifier(),
        "loop_detector": FingerprintLoopDetector(),
    }
    for role in METHODS:
        if (own := given.get(role, getattr(settings, role))) is not None:
            chosen[role] = _instance(role, own)
    return Roles(**chosen)


def _instance(role: str, own: object) -> object:
    if isinstance(own, str):
        try:
            own = pkgutil.resolve_name(own)
        except (ImportError, AttributeError, ValueError) as error:
            raise SettingsError(f"The {role} {own!r} cannot be loaded: {error}. Write package.module:Class.") from None
    if isinstance(own, type):
        try:
            own = own()
        except TypeError as error:
            raise SettingsError(f"The {role} cannot be made without arguments: {error}. Pass an instance.") from None
    if not callable(getattr(own, METHODS[role], None)):
        raise SettingsError(f"{type(own).__name__} cannot be the {role}: it needs an `async def {METHODS[role]}`.")
    return own
