"""What the `profile` and `skills` commands share: opening a user's memory, reporting an edit, and undoing it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from asusual.cli.common import (
    GroupUserOption,
    JsonOption,
    err,
    open_agent,
    out,
    print_json,
    print_line,
    resolve_group_options,
)
from asusual.presentation.terminal import format_user_flag, sanitise

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.user_memory import Memory

EditResult = TypeVar("EditResult")


@dataclass
class MemoryCommand:
    """The open agent, the user's memory and the output format of one command."""

    agent: "Agent"
    memory: "Memory"
    as_json: bool

    def edit(
        self, edit: Callable[["Memory"], EditResult], to_json: Callable[[EditResult], object] = lambda result: result
    ) -> EditResult:
        """Makes an edit and prints what it changed. With --json, prints `to_json` of its result instead."""
        from asusual.presentation.memory import NO_CHANGE_MESSAGE, track_change

        edited, change = track_change(self.memory, lambda: edit(self.memory))
        if self.as_json:
            print_json(to_json(edited))
        else:
            out.print(sanitise(change.text if change else NO_CHANGE_MESSAGE))
        if change and not self.as_json:
            suggest_command(self.memory.user, "To take it back", f"profile undo {change.id}")
        return edited


@contextmanager
def open_memory(context: typer.Context, user: str | None, as_json: bool) -> Iterator[MemoryCommand]:
    user, as_json = resolve_group_options(context, user, as_json)
    with open_agent() as agent:
        yield MemoryCommand(agent, agent.memory(user), as_json)


def suggest_command(user: str, purpose: str, command: str) -> None:
    """Prints a hint such as "To take it back: asusual profile undo ID", with --user if it is needed."""
    err.print(sanitise(f"{purpose}: asusual {command}{format_user_flag(user)}"), style="dim")


def changes(
    context: typer.Context,
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many to list.")] = 20,
    user: GroupUserOption = None,
    as_json: JsonOption = False,
) -> None:
    """List your latest changes to habits and skills."""
    with open_memory(context, user, as_json) as opened:
        recent, zone = opened.memory.changes(limit), opened.agent.settings.zone
    if opened.as_json:
        print_json(recent)
        return
    for change in recent:
        state = ""
        if not change.can_undo:
            state = "  (undone)" if change.undone else "  (changed since)"
        time = f"  {change.time.astimezone(zone):%Y-%m-%d %H:%M}  "
        print_line(out, (change.id, "cyan"), (time, "dim"), change.text, (state, "dim"))
    if recent:
        suggest_command(opened.memory.user, "\nTo take one back", "profile undo ID")
    else:
        err.print("No changes yet.")


def undo(
    context: typer.Context,
    change_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Without one, the latest change.")] = None,
    user: GroupUserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a change to your habits or skills."""
    with open_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.undo(change_id))


def add_undo_commands(group: typer.Typer) -> None:
    group.command()(changes)
    group.command()(undo)
