"""Builds the two roles that resolve a request. They are apart from `roles.py` so that `resolve` imports no others.

A role that uses a model is imported only if it has one: importing it builds pydantic classes and reads a prompt.
"""

from dataclasses import dataclass

from asusual.core.roles import Extractor, Retriever
from asusual.nodes.extractor.offline.deferring import DeferringExtractor
from asusual.nodes.extractor.offline.extractor import RuleExtractor
from asusual.nodes.extractor.offline.skills.extractors import SkillExtractor
from asusual.nodes.extractor.repeat import RepeatExtractor
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.tools.chat.role_models import RoleModels
from asusual.tools.embedder import Embedder


@dataclass
class ResolvingRoles:
    """The part of `Roles` that the `retrieve` and `extract` nodes use."""

    retriever: Retriever
    extractor: Extractor
    replays_skills: bool


def build_resolving_roles(embedder: Embedder, models: RoleModels) -> ResolvingRoles:
    """Builds them as `build_roles` does when the user has swapped no role."""
    # Both built-in policies replay skills, and only the one with a model takes free-text steps.
    has_model_policy = models.for_role("policy") is not None
    return ResolvingRoles(
        retriever=build_retriever(embedder, models),
        extractor=build_extractor(embedder, models, supports_free_text_steps=has_model_policy),
        replays_skills=True,
    )


def build_retriever(embedder: Embedder, models: RoleModels) -> Retriever:
    retriever = MemoryRetriever(embedder)
    if models.has_own_model("reranker") and (chat := models.for_role("reranker")):
        from asusual.nodes.retriever.model import RerankingRetriever

        return RerankingRetriever(chat, retriever)
    return retriever


def build_extractor(embedder: Embedder, models: RoleModels, *, supports_free_text_steps: bool) -> Extractor:
    """Returns a chain of extractors, each wrapping the next: repeated requests, the model, skills, and the rules."""
    extractor: Extractor = SkillExtractor(RuleExtractor(embedder), embedder)
    if chat := models.for_role("extractor"):
        from asusual.nodes.extractor.model.extractor import ModelExtractor

        extractor = ModelExtractor(chat, extractor)
    elif supports_free_text_steps:
        extractor = DeferringExtractor(extractor)
    return RepeatExtractor(extractor)
