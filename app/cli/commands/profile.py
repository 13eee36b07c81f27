"""`profile`: list and edit the user's habits."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from asusual.cli.common import SHORT_ID_CHARS, GroupUserOption, JsonOption, err, out, print_json, print_line
from asusual.cli.display.documents import inference_json, show_inference_with_quotes, show_research_profile
from asusual.cli.editing import add_undo_commands, open_memory, suggest_command
from asusual.core.text.strings import format_count
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.habits import ProfileEntry

profile_app = typer.Typer(
    help="List your habits with their evidence. Edit, switch off, delete or add one, or undo that."
)
add_undo_commands(profile_app)
HabitIdArgument = Annotated[str, typer.Argument(metavar="ID", help="As the list of habits shows it.")]
OperatorOption = Annotated[
    str | None,
    typer.Option("--op", help="eq (exactly), in (one of), not, lte (at most), gte (at least) or between."),
]


@profile_app.callback(invoke_without_command=True)
def list_habits(
    context: typer.Context,
    user: GroupUserOption = None,
    site: Annotated[str | None, typer.Option(help="Only the habits that hold on this site.")] = None,
    about: Annotated[str | None, typer.Option(metavar="WORDS", help='The nearest in meaning: "cheapest".')] = None,
    every: Annotated[bool, typer.Option("--all", help="Also the smaller habits of a long profile.")] = False,
    codes: Annotated[bool, typer.Option("--codes", help="Also those, and the habits known only by a code.")] = False,
    deleted: Annotated[bool, typer.Option("--deleted", help="The habits that you have deleted.")] = False,
    as_json: JsonOption = False,
) -> None:
    if context.invoked_subcommand:
        return
    from asusual.profile.editor import to_profile_entry

    with open_memory(context, user, as_json) as opened:
        memory = opened.memory
        entries = list(map(to_profile_entry, memory.deleted_habits())) if deleted else memory.profile(site, about=about)
        research = [] if site or about else memory.research_profile(deleted=deleted)
        has_unread_documents = not all(document.profiled for document in memory.documents())
        has_history = bool(memory.sites())
        for notice in memory.notices():
            err.print(sanitise(notice), style="yellow")
    if as_json:
        habits = [entry.habit.model_dump(mode="json") | {"text": entry.text, "why": entry.why} for entry in entries]
        print_json([*habits, *map(inference_json, research)])
        return
    hidden = [] if codes or about else [entry for entry in entries if entry.minor and (entry.habit.opaque or not every)]
    for entry in entries:
        if entry not in hidden:
            _show_entry(entry)
    show_research_profile(research)
    if has_unread_documents:
        suggest_command(
            memory.user, "No model has read some of your documents. For a research profile", "documents profile"
        )
    if opaque_count := sum(entry.habit.opaque for entry in hidden):
        err.print(f"Not shown: {opaque_count} known only by a site's code so far. --codes lists them.", style="dim")
    if minor_count := len(hidden) - opaque_count:
        err.print(f"Not shown: {minor_count} smaller. --all lists them.", style="dim")
    if (entries or research) and deleted:
        suggest_command(memory.user, "\nTo bring one back", "profile restore ID")
    elif entries or research:
        suggest_command(memory.user, "\nTo see the evidence (or edit, off, on, delete, reset)", "profile show ID")
    elif deleted or about:
        err.print("You have deleted no habit." if deleted else "No habit matches.")
    elif has_history:
        suggest_command(memory.user, "No habit stands out in your history yet. To add one", "profile add size M")
    else:
        suggest_command(memory.user, "No history yet. To read one", "import --browser chrome")


@profile_app.command()
def show(
    context: typer.Context, habit_id: HabitIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Show a habit with what it was learned from."""
    from asusual.cli.display.run import show_events
    from asusual.core.documents import Inference
    from asusual.profile.editor import to_profile_entry

    with open_memory(context, user, as_json) as opened:
        habit = opened.memory.habit_or_inference(habit_id)
        if isinstance(habit, Inference):
            show_inference_with_quotes(habit, opened.as_json)
            return
        events = opened.memory.evidence(habit.evidence)
    if opened.as_json:
        print_json({"habit": habit, "events": events})
        return
    _show_entry(to_profile_entry(habit))
    show_events(events, opened.agent.settings.zone)
    for rival in habit.rivals:
        print_line(out, (f"  Also chosen: {rival.value} ({format_count(rival.support, 'time')})", "dim"))


@profile_app.command()
def add(
    context: typer.Context,
    key: Annotated[str, typer.Argument(help="What is chosen: size, brand, price, sort...")],
    value: Annotated[str, typer.Argument(help='Such as "M" or "under 30".')],
    site: Annotated[str | None, typer.Option(help="Only on this site.")] = None,
    topic: Annotated[str | None, typer.Option(help='Only for this sort of thing, such as "shoes".')] = None,
    op: OperatorOption = None,
    user: GroupUserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a habit of your own. It takes the place of one with the same name, site and topic."""
    fields: dict[str, Any] = {"site": site, "topic": topic, "op": op}
    with open_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.add_habit(key, value, **fields))


@profile_app.command()
def edit(
    context: typer.Context,
    habit_id: HabitIdArgument,
    value: Annotated[str, typer.Argument(help="What it should be.")],
    op: OperatorOption = None,
    user: GroupUserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a habit another value. Later imports do not change it back."""
    fields: dict[str, Any] = {"value": value, "op": op}
    with open_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.edit_habit(habit_id, **fields))


@profile_app.command()
def off(
    context: typer.Context, habit_id: HabitIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Keep a habit listed, but out of your runs."""
    with open_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.edit_habit(habit_id, enabled=False))


@profile_app.command()
def on(
    context: typer.Context, habit_id: HabitIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Switch a habit on again."""
    with open_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.edit_habit(habit_id, enabled=True))


@profile_app.command()
def delete(
    context: typer.Context, habit_id: HabitIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Delete a habit, and do not learn it again. The history behind it stays, until you forget that."""
    with open_memory(context, user, as_json) as opened:
        habit = opened.memory.habit_or_inference(habit_id)
        opened.edit(lambda memory: memory.delete_habit(habit.id), lambda _: habit)


@profile_app.command()
def restore(
    context: typer.Context, habit_id: HabitIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Bring a deleted habit back as it was. --deleted lists them."""
    with open_memory(context, user, as_json) as opened:
        opened.edit(lambda memory: memory.restore_habit(habit_id))


@profile_app.command()
def reset(context: typer.Context, habit_id: HabitIdArgument, user: GroupUserOption = None) -> None:
    """Go back to what your history says of a habit. If it says nothing, the habit is removed."""
    with open_memory(context, user, False) as opened:
        opened.edit(lambda memory: memory.reset_habit(habit_id))


def _show_entry(entry: "ProfileEntry") -> None:
    habit = entry.habit
    marks = [entry.why]
    if not habit.enabled:
        marks.append("switched off")
    if habit.required:
        marks.append("always required")
    text = (entry.text, "" if habit.enabled else "dim strike")
    print_line(out, (f"{habit.id[:SHORT_ID_CHARS]}  ", "cyan"), text, (f"  {', '.join(marks)}", "dim"))
