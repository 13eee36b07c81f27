"""Keeps what a message states, whether it comes by itself or with a task."""

import asyncio
from collections.abc import Sequence

from asusual.core.constraints import Evidence, Resolution
from asusual.core.errors import InputError
from asusual.core.habits import Habit
from asusual.core.page import Page
from asusual.core.run_input import read_request
from asusual.core.sites import site_of
from asusual.graphs.node import Context
from asusual.graphs.runtime import Runtime
from asusual.memory.habits.wording import plain_words
from asusual.memory.statements import values_of
from asusual.nodes.common.habits import habits_at
from asusual.nodes.extractor.model_statements import read_with_model
from asusual.nodes.extractor.statements import apply_statements, ruling_out
from asusual.nodes.reading.origins import without_false_brands
from asusual.nodes.reading.preferences import read_message
from asusual.tools.chat.prompting import clip

QUOTED = 120  # characters
EXAMPLES = '"my shoe size is 43", "I prefer Sony for headphones" or "never Acme again"'


async def remember(runtime: Runtime, user: str, text: str) -> list[Habit]:
    """All of the text is kept or none, since a clause that was not understood may qualify another."""
    if not text.strip():
        raise InputError(f"There is nothing to remember. Say something like {EXAMPLES}.")
    text, store, chat = read_request(text), await runtime.store(user), runtime.models.for_role("extractor")
    read = chat and await read_with_model(chat, text, await asyncio.to_thread(store.habits))
    if read:
        statements, unread = read
    else:
        statements, rest = await asyncio.to_thread(read_message, text, to_remember=True)
        statements = await asyncio.to_thread(without_false_brands, statements, runtime.embedder)
        unread = [rest] if rest else []
    if unread or not statements:
        advice = "" if chat else " With a model connected, I can read other wordings."
        raise InputError(
            f"I did not understand “{clip('; '.join(unread) or text, QUOTED)}” as a preference of yours, so I "
            f"remembered nothing. Say it like {EXAMPLES}.{advice}"
        )
    return await asyncio.to_thread(store.save_statements, statements)


async def take_statements(context: Context, resolution: Resolution, evidence: Evidence, *, dry_run: bool) -> None:
    """Applies the user's statements, old and new, to the resolution, and saves the new ones."""
    run, request = context.run, context.run.job.request
    await asyncio.to_thread(apply_statements, resolution, request, evidence.habits, context.runtime.embedder)
    # The message is read again after each answer. By then the user may have said something else.
    if not resolution.statements or run.books.statements or request.needs:
        return
    statements = resolution.statements
    run.books.statements = statements if dry_run else await asyncio.to_thread(context.store.save_statements, statements)
    told = f"{'A run would' if dry_run else 'I will'} remember: {in_words(run.books.statements)}"
    if resolution.intent.goal == "none" and not resolution.intent.not_understood:
        resolution.answer = told
    else:
        resolution.notices.append(told)


async def refusal_of_item(context: Context, page: Page) -> str | None:
    """Why the pending action may not keep or buy its item, if the user has ruled that out."""
    run, pending = context.run, context.run.pending
    if pending is None or pending.clearance.risk not in ("keep", "pay"):
        return None
    title, unticked = pending.item or page.heading, {each.habit_id for each in run.books.waived}
    habits = [each for each in await asyncio.to_thread(context.store.habits) if each.id not in unticked]
    found = await asyncio.to_thread(
        ruling_out, title, run.job, habits_at(site_of(page.url), habits), context.runtime.embedder
    )
    return f'"{title}" was left alone: you have ruled out {", ".join(values_of(found))}.' if found else None


def in_words(statements: Sequence[Habit]) -> str:
    return " ".join(f"{'' if each.enabled else 'No longer true: '}{plain_words(each)}" for each in statements)
