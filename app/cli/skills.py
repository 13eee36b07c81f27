"""`skills`: the jobs that the agent knows how to do, and your edits to them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import (
    ID_SHOWN,
    AnyUser,
    AsJson,
    err,
    group_options,
    open_agent,
    out,
    plain,
    print_json,
    user_option,
)

if TYPE_CHECKING:
    from asusual.agent import Agent
    from asusual.core.skills import Skill
    from asusual.skill_wording import SkillEntry
    from asusual.user_memory import Memory

skills = typer.Typer(help="List the jobs that it knows how to do. Rename, switch off or delete one.")
SkillId = Annotated[str, typer.Argument(metavar="ID", help="As `asusual skills` shows it.")]
_HOW_THEY_COME = """No skills yet. They come about in three ways:
  a job that your history shows on several days    asusual import
  a run that ends done                             asusual run REQUEST
  a job that you show once, under a name           asusual record --skill NAME URL"""


class _Opened:
    def __init__(self, agent: "Agent", user: str, as_json: bool) -> None:
        self.agent, self.memory, self.as_json = agent, agent.memory(user), as_json

    def entries(self, found: Sequence["Skill"]) -> list["SkillEntry"]:
        return _entries(self.agent, self.memory, found)

    def tell(self, lead: str, skill: "Skill") -> None:
        if self.as_json:
            print_json(_as_json(*self.entries([skill])))
        else:
            out.print(plain(f"{lead} {skill.id[:ID_SHOWN]}: {skill.name}"))


@contextmanager
def _opened(context: typer.Context, user: str | None, as_json: bool) -> Iterator[_Opened]:
    with open_agent() as agent:
        yield _Opened(agent, *group_options(context, user, as_json))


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
    with _opened(context, user, as_json) as opened:
        every = opened.memory.skills()
        entries = opened.entries([skill for skill in every if site is None or on_site(skill.site, [site])])
    if as_json:
        print_json(list(map(_as_json, entries)))
        return
    for entry in entries:
        _show_entry(entry)
    if entries:
        command = plain(f"asusual skills show ID{user_option(opened.memory.user)}")
        err.print(f"\n`{command}` gives the steps; also: rename, off, on, delete.", style="dim")
    else:
        err.print(plain(f"No skill is for {site}. `asusual skills` lists them all.") if every else _HOW_THEY_COME)


@skills.command()
def show(context: typer.Context, skill_id: SkillId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Show a skill's steps, what may differ each time, and where it came from."""
    from asusual.cli.display import line, show_events

    with _opened(context, user, as_json) as opened:
        (entry,) = opened.entries([skill := opened.memory.skill(skill_id)])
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

    with _opened(context, user, as_json) as opened:
        opened.tell("Renamed", skill := opened.memory.edit_skill(skill_id, name=" ".join(name)))
    err.print(after_renaming(skill), style="dim")


@skills.command()
def off(context: typer.Context, skill_id: SkillId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Keep a skill listed, but out of your runs."""
    with _opened(context, user, as_json) as opened:
        opened.tell("Switched off", opened.memory.edit_skill(skill_id, enabled=False))


@skills.command()
def on(context: typer.Context, skill_id: SkillId, user: AnyUser = None, as_json: AsJson = False) -> None:
    """Switch a skill on again, or give a retired one another try."""
    with _opened(context, user, as_json) as opened:
        opened.tell("Switched on", opened.memory.edit_skill(skill_id, enabled=True))


@skills.command()
def delete(
    context: typer.Context,
    skill_id: SkillId,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """Delete a skill for good. The history and the runs behind it stay: `asusual forget` removes those."""
    with _opened(context, user, as_json) as opened:
        skill = opened.memory.skill(skill_id)
        if not yes and sys.stdin.isatty():
            typer.confirm(plain(f"Delete “{skill.name}” for good?"), abort=True, err=True)
        opened.memory.delete_skill(skill.id)
        opened.tell("Deleted", skill)


def show_taught(agent: "Agent", memory: "Memory", skill: "Skill", as_json: bool) -> None:
    (entry,) = _entries(agent, memory, [skill])
    if as_json:
        print_json(_as_json(entry))
        return
    _show_in_full(entry)
    if skill.slots:
        err.print("\nA value can be changed in a request if it stands in the skill's name.", style="dim")
        command = plain(f"asusual skills rename {skill.id[:ID_SHOWN]} NAME{user_option(memory.user)}")
        err.print(f"`{command}` changes the name.", style="dim")


def _entries(agent: "Agent", memory: "Memory", found: Sequence["Skill"]) -> list["SkillEntry"]:
    from asusual.skill_wording import entries_of

    return entries_of(found, memory.habits(), datetime.now(agent.settings.zone))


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
