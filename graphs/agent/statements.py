"""Saves the preferences that a user states, whether alone ("my shoe size is 43") or as part of a request."""

import asyncio

from asusual.core.constraints import Evidence, Resolution
from asusual.core.errors import InputError
from asusual.core.habits import Habit
from asusual.core.page import Page
from asusual.core.runs.inputs import validate_request
from asusual.core.text.strings import truncate_line
from asusual.core.web.sites import site_of
from asusual.graphs.common.node import NodeContext
from asusual.graphs.runtime import AgentRuntime
from asusual.memory.habits.wording import format_statements
from asusual.memory.profile.statements import habit_value_texts
from asusual.nodes.common.habits import habits_for_site
from asusual.nodes.extractor.model.statements import extract_statements
from asusual.nodes.extractor.statements import apply_statements, find_exclusion_for_item
from asusual.nodes.parsing.nationalities import reclassify_nationalities
from asusual.nodes.parsing.statements import parse_statements

MAX_QUOTED_CHARS = 120
STATEMENT_EXAMPLES = '"my shoe size is 43", "I prefer Sony for headphones" or "never Acme again"'


async def remember(runtime: AgentRuntime, user: str, text: str) -> list[Habit]:
    """Saves the statements in `text` and returns them as habits.

    If any part is not understood, it saves nothing and raises `InputError`, since that part may qualify the others.
    """
    if not text.strip():
        raise InputError(f"There is nothing to remember. Say something like {STATEMENT_EXAMPLES}.")
    text, store, chat = validate_request(text), await runtime.store(user), runtime.models.for_role("extractor")
    model_reading = chat and await extract_statements(chat, text, await asyncio.to_thread(store.habits))
    if model_reading:
        statements, unread = model_reading
    else:
        statements, rest = await asyncio.to_thread(parse_statements, text, to_remember=True)
        statements = await asyncio.to_thread(reclassify_nationalities, statements, runtime.embedder)
        unread = [rest] if rest else []
    if unread or not statements:
        advice = "" if chat else " With a model connected, I can read other wordings."
        quoted = truncate_line("; ".join(unread) or text, MAX_QUOTED_CHARS)
        raise InputError(
            f"I did not understand “{quoted}” as a preference of yours, so I "
            f"remembered nothing. Say it like {STATEMENT_EXAMPLES}.{advice}"
        )
    return await asyncio.to_thread(store.save_statements, statements)


async def apply_and_save_statements(
    context: NodeContext, resolution: Resolution, evidence: Evidence, *, dry_run: bool
) -> None:
    """Applies the user's statements, old and new, to the resolution, and saves the new ones."""
    run, request = context.run, context.run.job.request
    await asyncio.to_thread(apply_statements, resolution, request, evidence.habits, context.runtime.embedder)
    # The request is read again after each answer and look-up. Saving again could overwrite a newer statement.
    if not resolution.statements or run.books.statements or request.needs:
        return
    statements = resolution.statements
    run.books.statements = statements if dry_run else await asyncio.to_thread(context.store.save_statements, statements)
    confirmation = f"{'A run would' if dry_run else 'I will'} remember: {format_statements(run.books.statements)}"
    if resolution.intent.goal == "none" and not resolution.intent.not_understood:
        resolution.answer = confirmation
    else:
        resolution.notices.append(confirmation)


async def reason_item_is_ruled_out(context: NodeContext, page: Page) -> str | None:
    """Returns a reason to refuse the pending action, if it would keep or buy an item that the user has ruled out."""
    run, pending = context.run, context.run.pending
    if pending is None or pending.clearance.risk not in ("keep", "pay"):
        return None
    title = pending.item or page.heading
    waived_ids = {constraint.habit_id for constraint in run.books.waived}
    habits = [habit for habit in await asyncio.to_thread(context.store.habits) if habit.id not in waived_ids]
    exclusion = await asyncio.to_thread(
        find_exclusion_for_item, title, run.job, habits_for_site(site_of(page.url), habits), context.runtime.embedder
    )
    if not exclusion:
        return None
    return f'"{title}" was left alone: you have ruled out {", ".join(habit_value_texts(exclusion))}.'
