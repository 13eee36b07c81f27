"""What `profile` and `skills` share: opening a user's memory, saying what an edit changed, and undoing it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from asusual.cli.common import AnyUser, AsJson, err, group_options, open_agent, out, plain, print_json, user_option

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.user_memory import Memory

Edited = TypeVar("Edited")


@dataclass
class Opened:
    agent: "Agent"
    memory: "Memory"
    as_json: bool

    def edit(self, edit: Callable[["Memory"], Edited], as_json: Callable[[Edited], object] = lambda it: it) -> Edited:
        """Makes an edit, and prints what it changed or else its result as JSON."""
        from asusual.memory_wording import NO_CHANGE, change_made

        edited, change = change_made(self.memory, lambda: edit(self.memory))
        if self.as_json:
            print_json(as_json(edited))
        else:
            out.print(plain(change.text if change else NO_CHANGE))
        if change and not self.as_json:
            suggest(self.memory.user, "To take it back", f"profile undo {change.id}")
        return edited


@contextmanager
def opened_memory(context: typer.Context, user: str | None, as_json: bool) -> Iterator[Opened]:
    user, as_json = group_options(context, user, as_json)
    with open_agent() as agent:
        yield Opened(agent, agent.memory(user), as_json)


def suggest(user: str, purpose: str, command: str) -> None:
    err.print(plain(f"{purpose}: asusual {command}{user_option(user)}"), style="dim")


def changes(
    context: typer.Context,
    limit: Annotated[int, typer.Option("--limit", "-k", min=1, help="How many to list.")] = 20,
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """List your latest changes to habits and skills."""
    from asusual.cli.display import line

    with opened_memory(context, user, as_json) as opened:
        found, zone = opened.memory.changes(limit), opened.agent.settings.zone
    if opened.as_json:
        print_json(found)
        return
    for change in found:
        state = "" if change.can_undo else "  (undone)" if change.undone else "  (changed since)"
        time = f"  {change.time.astimezone(zone):%Y-%m-%d %H:%M}  "
        line(out, (change.id, "cyan"), (time, "dim"), change.text, (state, "dim"))
    if found:
        suggest(opened.memory.user, "\nTo take one back", "profile undo ID")
    else:
        err.print("No changes yet.")


def undo(
    context: typer.Context,
    change_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Without one, the latest change.")] = None,
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """Take back a change to your habits or skills."""
    with opened_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.undo(change_id))


def add_undo_commands(group: typer.Typer) -> None:
    group.command()(changes)
    group.command()(undo)
