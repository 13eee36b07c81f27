"""`skills`: the jobs that the agent knows how to do, and your edits to them."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from asusual.cli.common import ID_SHOWN, AnyUser, AsJson, err, out, plain, print_json
from asusual.cli.editing import Opened, add_undo_commands, opened_memory, suggest

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.core.skills import Skill
    from asusual.skill_wording import SkillEntry
    from asusual.user_memory import Memory

skills = typer.Typer(help="List the jobs that it knows how to do. Rename, switch off or delete one.")
add_undo_commands(skills)
SkillId = Annotated[str, typer.Argument(metavar="ID", help="As the list of skills shows it.")]
_HOW_THEY_COME = """No skills yet. They come about in three ways:
  a job that your history shows on several days    asusual import
  a run that ends done                             asusual run REQUEST
  a job that you show once, under a name           asusual record --skill NAME URL"""


@skills.callback(invoke_without_command=True)
def listing(
    context: typer.Context,
    user: AnyUser = None,
    site: Annotated[str | None, typer.Option(help="Only the skills of this site.")] = None,
    as_json: AsJson = False,
) -> None:
    from asusual.core.sites import on_site

    if context.invoked_subcommand:
        return
    with opened_memory(context, user, as_json) as opened:
        every = opened.memory.skills()
        entries = _entries(opened, [skill for skill in every if site is None or on_site(skill.site, [site])])
    if as_json:
        print_json(list(map(_as_json, entries)))
        return
    for entry in entries:
        _show_entry(entry)
    if entries:
        suggest(opened.memory.user, "\nTo see the steps (or rename, off, on, delete)", "skills show ID")
    else:
        err.print(plain(f"No skill is for {site}. Leave out --site to list them all.") if every else _HOW_THEY_COME)


@skills.command()
def show(context: typer.Context, skill_id: SkillId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Show a skill's steps, what may differ each time, and where it came from."""
    from asusual.cli.display import line, show_events

    with opened_memory(context, user, as_json) as opened:
        (entry,) = _entries(opened, [skill := opened.memory.skill(skill_id)])
        events, zone = opened.memory.evidence(skill.evidence), opened.agent.settings.zone
    if opened.as_json:
        print_json({"skill": _as_json(entry), "events": events})
        return
    _show_in_full(entry)
    if skill.origin or events:
        line(out, ("Where it came from", "bold"))
    if skill.origin:
        line(out, f"  run {skill.origin.run_id}")
    show_events(events, zone)


@skills.command()
def rename(
    context: typer.Context,
    skill_id: SkillId,
    name: Annotated[list[str], typer.Argument(metavar="NAME", help="What to call it.")],
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """Give a skill another name. One that you showed is asked for by that name from now on."""
    from asusual.skill_wording import after_renaming

    with opened_memory(context, user, as_json) as opened:
        skill = _edit(opened, skill_id, name=" ".join(name))
    err.print(after_renaming(skill), style="dim")


@skills.command()
def off(context: typer.Context, skill_id: SkillId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Keep a skill listed, but out of your runs."""
    with opened_memory(context, user, as_json) as opened:
        _edit(opened, skill_id, enabled=False)


@skills.command()
def on(context: typer.Context, skill_id: SkillId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Switch a skill on again, or give a retired one another try."""
    with opened_memory(context, user, as_json) as opened:
        _edit(opened, skill_id, enabled=True)


@skills.command()
def delete(
    context: typer.Context,
    skill_id: SkillId,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,  # earlier releases asked first
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """Delete a skill. The history and the runs behind it stay, until you forget those."""
    with opened_memory(context, user, as_json) as opened:
        (entry,) = _entries(opened, [opened.memory.skill(skill_id)])
        opened.edit(lambda memory: memory.delete_skill(entry.skill.id), lambda _: _as_json(entry))


def _edit(opened: Opened, skill_id: str, **changes: Any) -> "Skill":
    return opened.edit(
        lambda memory: memory.edit_skill(skill_id, **changes), lambda skill: _as_json(*_entries(opened, [skill]))
    )


def show_taught(agent: "Agent", memory: "Memory", skill: "Skill", as_json: bool) -> None:
    (entry,) = _entries(Opened(agent, memory, as_json), [skill])
    if as_json:
        print_json(_as_json(entry))
        return
    _show_in_full(entry)
    if skill.slots:
        err.print("\nA value can be changed in a request if it stands in the skill's name.", style="dim")
        suggest(memory.user, "To change the name", f"skills rename {skill.id[:ID_SHOWN]} NAME")


def _entries(opened: Opened, found: Sequence["Skill"]) -> list["SkillEntry"]:
    from asusual.skill_wording import entries_of

    return entries_of(found, opened.memory.habits(), datetime.now(opened.agent.settings.zone))


def _as_json(entry: "SkillEntry") -> dict[str, object]:
    return entry.skill.model_dump(mode="json") | {"why": entry.skill.why, "state": entry.state or "on"}


def _show_entry(entry: "SkillEntry") -> None:
    from asusual.cli.display import line

    skill, state = entry.skill, (f"  {entry.state}" if entry.state else "", "yellow")
    line(out, (f"{skill.id[:ID_SHOWN]}  ", "cyan"), (skill.name, "dim strike" if entry.state else ""), state)
    line(out, " " * (ID_SHOWN + 2), (f"on {skill.site}; {skill.why}; {entry.record}", "dim"))


def _show_in_full(entry: "SkillEntry") -> None:
    from asusual.cli.display import line

    _show_entry(entry)
    if entry.cause:
        line(out, (entry.cause, "yellow"))
    if entry.example:
        line(out, ("Ask for it like this", "bold"), f"\n  {entry.example}")
    line(out, ("Steps", "bold"))
    for number, step in enumerate(entry.skill.steps, 1):
        line(out, (f"{number:3} ", "dim"), step.describe(), ("  changes the site" * step.changes, "dim"))
    if entry.slots:
        line(out, ("Values", "bold"))
    for name, text in entry.slots:
        line(out, f"  ⟨{name}⟩  ", (text, "dim"))
