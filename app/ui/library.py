"""What the page shows of a user's documents."""

from dataclasses import dataclass

from asusual.agent import Agent
from asusual.core.documents import Document, Inference


@dataclass
class Library:
    documents: list[Document]
    profile: list[Inference]
    deleted: list[Inference]
    has_model: bool


def library_of(agent: Agent, user: str) -> Library:
    memory = agent.memory(user)
    has_model = agent._runtime.models.for_role("ingest") is not None
    return Library(memory.documents(), memory.research_profile(), memory.research_profile(deleted=True), has_model)
