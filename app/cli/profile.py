"""`profile`: your habits, and your edits to them."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from asusual.cli.common import ID_SHOWN, AnyUser, AsJson, err, out, plain, print_json
from asusual.cli.documents import inference_json, show_profile, show_quotes
from asusual.cli.editing import add_undo_commands, opened_memory, suggest

if TYPE_CHECKING:
    from asusual.core.habits import ProfileEntry

profile = typer.Typer(help="List your habits with their evidence. Edit, switch off, delete or add one, or undo that.")
add_undo_commands(profile)
HabitId = Annotated[str, typer.Argument(metavar="ID", help="As the list of habits shows it.")]
Comparison = Annotated[
    str | None,
    typer.Option("--op", help="eq (exactly), in (one of), not, lte (at most), gte (at least) or between."),
]


@profile.callback(invoke_without_command=True)
def listing(
    context: typer.Context,
    user: AnyUser = None,
    site: Annotated[str | None, typer.Option(help="Only the habits that hold on this site.")] = None,
    about: Annotated[str | None, typer.Option(metavar="WORDS", help='The nearest in meaning: "cheapest".')] = None,
    every: Annotated[bool, typer.Option("--all", help="Also the smaller habits of a long profile.")] = False,
    codes: Annotated[bool, typer.Option("--codes", help="Also those, and the habits known only by a code.")] = False,
    deleted: Annotated[bool, typer.Option("--deleted", help="The habits that you have deleted.")] = False,
    as_json: AsJson = False,
) -> None:
    from asusual.profile import entry_of

    if context.invoked_subcommand:
        return
    with opened_memory(context, user, as_json) as opened:
        memory = opened.memory
        entries = list(map(entry_of, memory.deleted_habits())) if deleted else memory.profile(site, about=about)
        research = [] if site or about else memory.research_profile(deleted=deleted)
        unread = not all(document.profiled for document in memory.documents())
        has_history = bool(memory.sites())
        for notice in memory.notices():
            err.print(plain(notice), style="yellow")
    if as_json:
        habits = [entry.habit.model_dump(mode="json") | {"text": entry.text, "why": entry.why} for entry in entries]
        print_json([*habits, *map(inference_json, research)])
        return
    hidden = [] if codes or about else [it for it in entries if it.minor and (it.habit.opaque or not every)]
    for entry in entries:
        if entry not in hidden:
            _show_entry(entry)
    show_profile(research)
    if unread:
        suggest(memory.user, "No model has read some of your documents. For a research profile", "documents profile")
    if coded := sum(entry.habit.opaque for entry in hidden):
        err.print(f"Not shown: {coded} known only by a site's code so far. --codes lists them.", style="dim")
    if smaller := len(hidden) - coded:
        err.print(f"Not shown: {smaller} smaller. --all lists them.", style="dim")
    if (entries or research) and deleted:
        suggest(memory.user, "\nTo bring one back", "profile restore ID")
    elif entries or research:
        suggest(memory.user, "\nTo see the evidence (or edit, off, on, delete, reset)", "profile show ID")
    elif deleted or about:
        err.print("You have deleted no habit." if deleted else "No habit matches.")
    elif has_history:
        suggest(memory.user, "No habit stands out in your history yet. To add one", "profile add size M")
    else:
        suggest(memory.user, "No history yet. To read one", "import --browser chrome")


@profile.command()
def show(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Show a habit with what it was learned from."""
    from asusual.cli.display import line, show_events
    from asusual.core.documents import Inference
    from asusual.profile import entry_of

    with opened_memory(context, user, as_json) as opened:
        habit = opened.memory.habit_or_inference(habit_id)
        if isinstance(habit, Inference):
            show_quotes(habit, opened.as_json)
            return
        events = opened.memory.evidence(habit.evidence)
    if opened.as_json:
        print_json({"habit": habit, "events": events})
        return
    _show_entry(entry_of(habit))
    show_events(events, opened.agent.settings.zone)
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
    """Add a habit of your own. It takes the place of one with the same name, site and topic."""
    given: dict[str, Any] = {"site": site, "topic": topic, "op": op}
    with opened_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.add_habit(key, value, **given))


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
    with opened_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.edit_habit(habit_id, **given))


@profile.command()
def off(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Keep a habit listed, but out of your runs."""
    with opened_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.edit_habit(habit_id, enabled=False))


@profile.command()
def on(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Switch a habit on again."""
    with opened_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.edit_habit(habit_id, enabled=True))


@profile.command()
def delete(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Delete a habit, and do not learn it again. The history behind it stays, until you forget that."""
    with opened_memory(context, user, as_json) as opened:
        habit = opened.memory.habit_or_inference(habit_id)
        opened.edit(lambda memory: memory.delete_habit(habit.id), lambda _: habit)


@profile.command()
def restore(context: typer.Context, habit_id: HabitId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Bring a deleted habit back as it was. --deleted lists them."""
    with opened_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.restore_habit(habit_id))


@profile.command()
def reset(context: typer.Context, habit_id: HabitId, user: AnyUser = None) -> None:
    """Go back to what your history says of a habit. If it says nothing, the habit is removed."""
    with opened_memory(context, user, False) as opened:
        opened.edit(lambda memory: memory.reset_habit(habit_id))


def _show_entry(entry: "ProfileEntry") -> None:
    from asusual.cli.display import line

    habit = entry.habit
    marks = [entry.why, *(["switched off"] * (not habit.enabled)), *(["always required"] * habit.required)]
    text = (entry.text, "" if habit.enabled else "dim strike")
    line(out, (f"{habit.id[:ID_SHOWN]}  ", "cyan"), text, (f"  {', '.join(marks)}", "dim"))
