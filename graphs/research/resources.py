"""The models and documents that a research run may use."""

import asyncio

from asusual.core.documents import Document, Inference
from asusual.graphs.common.node import NodeContext
from asusual.tools.chat.chat import Chat


def writer_chat(context: NodeContext) -> Chat | None:
    """Returns the writer's model. It sees the user's documents, so it defaults to the one that sees their history."""
    return context.runtime.models.for_role("writer", "extractor")


def fact_checker_chat(context: NodeContext) -> Chat | None:
    return context.runtime.models.for_role("fact_checker", "writer", "extractor")


async def usable_documents(context: NodeContext) -> tuple[list[Document], list[Inference]]:
    """Returns the user's documents and the enabled entries of their research profile, if the run may use memory."""
    if context.runtime.settings.access == "none":
        return [], []
    library = context.store.documents
    return await asyncio.to_thread(lambda: (library.list(), [entry for entry in library.profile() if entry.enabled]))
