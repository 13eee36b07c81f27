"""`skills`: list and edit the user's skills."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from asusual.cli.common import SHORT_ID_CHARS, GroupUserOption, JsonOption, err, out, print_json, print_line
from asusual.cli.editing import MemoryCommand, add_undo_commands, open_memory, suggest_command
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.core.skills import Skill
    from asusual.presentation.skills import SkillEntry
    from asusual.user_memory import Memory

skills_app = typer.Typer(help="List the jobs that it knows how to do. Rename, switch off or delete one.")
add_undo_commands(skills_app)
SkillIdArgument = Annotated[str, typer.Argument(metavar="ID", help="As the list of skills shows it.")]
_NO_SKILLS_HELP = """No skills yet. They come about in three ways:
  a job that your history shows on several days    asusual import
  a run that ends done                             asusual run REQUEST
  a job that you show once, under a name           asusual record --skill NAME URL"""


@skills_app.callback(invoke_without_command=True)
def list_skills(
    context: typer.Context,
    user: GroupUserOption = None,
    site: Annotated[str | None, typer.Option(help="Only the skills of this site.")] = None,
    as_json: JsonOption = False,
) -> None:
    from asusual.core.web.sites import is_on_sites

    if context.invoked_subcommand:
        return
    with open_memory(context, user, as_json) as opened:
        all_skills = opened.memory.skills()
        entries = _skill_entries(
            opened, [skill for skill in all_skills if site is None or is_on_sites(skill.site, [site])]
        )
    if as_json:
        print_json(list(map(_skill_json, entries)))
        return
    for entry in entries:
        _show_entry(entry)
    if entries:
        suggest_command(opened.memory.user, "\nTo see the steps (or rename, off, on, delete)", "skills show ID")
    else:
        err.print(
            sanitise(f"No skill is for {site}. Leave out --site to list them all.") if all_skills else _NO_SKILLS_HELP
        )


@skills_app.command()
def show(
    context: typer.Context, skill_id: SkillIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Show a skill's steps, what may differ each time, and where it came from."""
    from asusual.cli.display.run import show_events

    with open_memory(context, user, as_json) as opened:
        skill = opened.memory.skill(skill_id)
        (entry,) = _skill_entries(opened, [skill])
        events, zone = opened.memory.evidence(skill.evidence), opened.agent.settings.zone
    if opened.as_json:
        print_json({"skill": _skill_json(entry), "events": events})
        return
    _show_in_full(entry)
    if skill.origin or events:
        print_line(out, ("Where it came from", "bold"))
    if skill.origin:
        print_line(out, f"  run {skill.origin.run_id}")
    show_events(events, zone)


@skills_app.command()
def rename(
    context: typer.Context,
    skill_id: SkillIdArgument,
    name: Annotated[list[str], typer.Argument(metavar="NAME", help="What to call it.")],
    user: GroupUserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a skill another name. One that you showed is asked for by that name from now on."""
    from asusual.presentation.skills import rename_hint

    with open_memory(context, user, as_json) as opened:
        skill = _edit_skill(opened, skill_id, name=" ".join(name))
    err.print(rename_hint(skill), style="dim")


@skills_app.command()
def off(
    context: typer.Context, skill_id: SkillIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Keep a skill listed, but out of your runs."""
    with open_memory(context, user, as_json) as opened:
        _edit_skill(opened, skill_id, enabled=False)


@skills_app.command()
def on(
    context: typer.Context, skill_id: SkillIdArgument, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Switch a skill on again, or give a retired one another try."""
    with open_memory(context, user, as_json) as opened:
        _edit_skill(opened, skill_id, enabled=True)


@skills_app.command()
def delete(
    context: typer.Context,
    skill_id: SkillIdArgument,
    # --yes is ignored. It is accepted so that existing scripts keep working.
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    user: GroupUserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete a skill. The history and the runs behind it stay, until you forget those."""
    with open_memory(context, user, as_json) as opened:
        (entry,) = _skill_entries(opened, [opened.memory.skill(skill_id)])
        opened.edit(lambda memory: memory.delete_skill(entry.skill.id), lambda _: _skill_json(entry))


def _edit_skill(opened: MemoryCommand, skill_id: str, **changes: Any) -> "Skill":
    return opened.edit(
        lambda memory: memory.edit_skill(skill_id, **changes),
        lambda skill: _skill_json(*_skill_entries(opened, [skill])),
    )


def show_taught_skill(agent: "Agent", memory: "Memory", skill: "Skill", as_json: bool) -> None:
    (entry,) = _skill_entries(MemoryCommand(agent, memory, as_json), [skill])
    if as_json:
        print_json(_skill_json(entry))
        return
    _show_in_full(entry)
    if skill.slots:
        err.print("\nA value can be changed in a request if it stands in the skill's name.", style="dim")
        suggest_command(memory.user, "To change the name", f"skills rename {skill.id[:SHORT_ID_CHARS]} NAME")


def _skill_entries(opened: MemoryCommand, skills: Sequence["Skill"]) -> list["SkillEntry"]:
    from asusual.presentation.skills import build_skill_entries

    return build_skill_entries(skills, opened.memory.habits(), datetime.now(opened.agent.settings.zone))


def _skill_json(entry: "SkillEntry") -> dict[str, object]:
    return entry.skill.model_dump(mode="json") | {"why": entry.skill.why, "state": entry.unused_label or "on"}


def _show_entry(entry: "SkillEntry") -> None:
    skill = entry.skill
    state = (f"  {entry.unused_label}" if entry.unused_label else "", "yellow")
    print_line(
        out, (f"{skill.id[:SHORT_ID_CHARS]}  ", "cyan"), (skill.name, "dim strike" if entry.unused_label else ""), state
    )
    print_line(out, " " * (SHORT_ID_CHARS + 2), (f"on {skill.site}; {skill.why}; {entry.track_record}", "dim"))


def _show_in_full(entry: "SkillEntry") -> None:
    _show_entry(entry)
    if entry.unused_reason:
        print_line(out, (entry.unused_reason, "yellow"))
    if entry.example_request:
        print_line(out, ("Ask for it like this", "bold"), f"\n  {entry.example_request}")
    print_line(out, ("Steps", "bold"))
    for number, step in enumerate(entry.skill.steps, 1):
        print_line(out, (f"{number:3} ", "dim"), step.describe(), ("  changes the site" if step.changes else "", "dim"))
    if entry.slots:
        print_line(out, ("Values", "bold"))
    for name, text in entry.slots:
        print_line(out, f"  ⟨{name}⟩  ", (text, "dim"))
