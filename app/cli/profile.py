"""`profile`: what the agent believes about you, and your hand on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from asusual.cli.common import ID_SHOWN, AnyUser, AsJson, err, group_options, open_agent, out, plain, print_json

if TYPE_CHECKING:
    from asusual.core.habits import Habit, ProfileEntry
    from asusual.user_memory import Memory

profile = typer.Typer(help="List your habits with their evidence. Edit, switch off, delete or add one.")
HabitId = Annotated[str, typer.Argument(metavar="ID", help="As `asusual profile` shows it.")]
Comparison = Annotated[str | None, typer.Option("--op", help="eq, in, not, lte, gte or between.")]


@dataclass
class _Opened:
    memory: "Memory"
    as_json: bool

    def tell(self, lead: str, habit: "Habit") -> None:
        from asusual.profile import entry_of

        if self.as_json:
            print_json(habit)
        else:
            out.print(plain(f"{lead} {habit.id[:ID_SHOWN]}: {entry_of(habit).text}"))


@contextmanager
def _opened(context: typer.Context, user: str | None, as_json: bool) -> Iterator[_Opened]:
    user, as_json = group_options(context, user, as_json)
    with open_agent() as agent:
        yield _Opened(agent.memory(user), as_json)


@profile.callback(invoke_without_command=True)
def listing(
    context: typer.Context,
    user: AnyUser = None,
    site: Annotated[str | None, typer.Option(help="Only the habits that hold on this site.")] = None,
    codes: Annotated[bool, typer.Option("--codes", help="Also the habits that are still a site's bare codes.")] = False,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        return
    with _opened(context, user, as_json) as opened:
        entries = opened.memory.profile(site)
        events = sum(opened.memory.sites().values())
        for notice in opened.memory.notices():
            err.print(plain(notice), style="yellow")
    if as_json:
        print_json([entry.habit.model_dump(mode="json") | {"text": entry.text, "why": entry.why} for entry in entries])
        return
    shown = [entry for entry in entries if codes or not entry.habit.opaque]
    for entry in shown:
        _show_entry(entry)
    if folded := len(entries) - len(shown):
        err.print(f"Not shown: {folded} known only by a site's code so far. `--codes` lists them.", style="dim")
    if entries:
        err.print(
            "\n`asusual profile show ID` gives the evidence; also: edit, off, on, delete, reset, add.", style="dim"
        )
    elif events:
        err.print(f"No habit shows in {events:,} events. `asusual profile add KEY VALUE` adds one.")
    else:
        err.print("No history yet. `asusual import` reads one, and `asusual profile add KEY VALUE` adds a habit.")


@profile.command()
def show(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Show a habit with the events behind it."""
    from asusual.cli.display import line, show_events
    from asusual.core.settings import load_settings
    from asusual.profile import entry_of

    with _opened(context, user, as_json) as opened:
        habit = opened.memory.habit(habit_id)
        events = opened.memory.evidence(habit.evidence)
    if opened.as_json:
        print_json({"habit": habit, "events": events})
        return
    _show_entry(entry_of(habit))
    show_events(events, load_settings().zone)
    for rival in habit.rivals:
        line(out, (f"  Also chosen: {rival.value} ({rival.support} times)", "dim"))


@profile.command()
def add(
    context: typer.Context,
    key: Annotated[str, typer.Argument(help="What is chosen: size, brand, price, sort...")],
    value: Annotated[str, typer.Argument(help='Such as "M" or "under 30".')],
    site: Annotated[str | None, typer.Option(help="Only on this site.")] = None,
    topic: Annotated[str | None, typer.Option(help='Only for this sort of thing, such as "shoes".')] = None,
    op: Comparison = None,
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """Add a habit of your own."""
    given: dict[str, Any] = {"site": site, "topic": topic, "op": op}
    with _opened(context, user, as_json) as opened:
        opened.tell("Added", opened.memory.add_habit(key, value, **given))


@profile.command()
def edit(
    context: typer.Context,
    habit_id: HabitId,
    value: Annotated[str, typer.Argument(help="What it should be.")],
    op: Comparison = None,
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """Give a habit another value. Later imports do not change it back."""
    given: dict[str, Any] = {"value": value, "op": op}
    with _opened(context, user, as_json) as opened:
        opened.tell("Changed", opened.memory.edit_habit(habit_id, **given))


@profile.command()
def off(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Keep a habit listed, but out of your runs."""
    with _opened(context, user, as_json) as opened:
        opened.tell("Switched off", opened.memory.edit_habit(habit_id, enabled=False))


@profile.command()
def on(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Switch a habit on again."""
    with _opened(context, user, as_json) as opened:
        opened.tell("Switched on", opened.memory.edit_habit(habit_id, enabled=True))


@profile.command()
def delete(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Delete a habit, and do not learn it again. Its events stay: `asusual forget` removes those."""
    with _opened(context, user, as_json) as opened:
        habit = opened.memory.habit(habit_id)
        opened.memory.delete_habit(habit.id)
        opened.tell("Deleted", habit)


@profile.command()
def reset(context: typer.Context, habit_id: HabitId, user: AnyUser = None) -> None:
    """Undo your edits of a habit, or its deletion."""
    with _opened(context, user, False) as opened:
        opened.memory.reset_habit(habit_id)
    out.print("Back to what your history says.")


def _show_entry(entry: "ProfileEntry") -> None:
    from asusual.cli.display import line

    habit = entry.habit
    marks = [entry.why, *(["switched off"] * (not habit.enabled)), *(["always required"] * habit.required)]
    text = (entry.text, "" if habit.enabled else "dim strike")
    line(out, (f"{habit.id[:ID_SHOWN]}  ", "cyan"), text, (f"  {', '.join(marks)}", "dim"))
