"""`documents`: your own papers and notes, and the research profile inferred from them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import (
    ID_SHOWN,
    NOT_DONE,
    AnyUser,
    AsJson,
    err,
    group_options,
    open_agent,
    out,
    plain,
    print_json,
)
from asusual.cli.editing import suggest
from asusual.core.errors import DocumentError
from asusual.core.phrasing import counted

if TYPE_CHECKING:
    from asusual.core.documents import Inference, Passage
    from asusual.core.events import ImportReport
    from asusual.core.things import ModelCost
    from asusual.user_memory import Memory

documents = typer.Typer(help="List your documents, add some, or make the research profile from them.")
Estimate = Annotated[bool, typer.Option("--estimate", help="Say what the model would cost, without calling it.")]


@documents.callback(invoke_without_command=True)
def listing(context: typer.Context, user: AnyUser = None, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    from asusual.cli.display import line

    user, as_json = group_options(context, user, as_json)
    with open_agent() as agent:
        memory, zone = agent.memory(user), agent.settings.zone
        found = memory.documents()
    if as_json:
        print_json(found)
        return
    for each in found:
        about = f"  {each.name}, added {each.added.astimezone(zone):%Y-%m-%d}"
        line(out, (f"{each.id[:ID_SHOWN]}  ", "cyan"), (each.title, ""), (about, "dim"))
    if found:
        suggest(memory.user, "\nTo forget one", "forget --id ID")
    else:
        suggest(memory.user, "No documents yet. To add PDF, Markdown, text or HTML files", "import PATH")


@documents.command()
def add(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.", readable=False)],
    estimate: Estimate = False,
    user: AnyUser = None,
    as_json: AsJson = False,
) -> None:
    """Add documents: also text files with any suffix, and those in a folder that holds a history."""
    from asusual.cli.importing import show_cost

    user, as_json = group_options(context, user, as_json)
    with open_agent() as agent:
        on_cost = partial(show_cost, spend=not estimate)
        report = import_documents(agent.memory(user), paths, on_cost, alone=True, quiet=as_json)
    if as_json:
        print_json(report)


@documents.command("profile")
def make_profile(
    context: typer.Context, estimate: Estimate = False, user: AnyUser = None, as_json: AsJson = False
) -> None:
    """Have the model read the documents that it has not read yet, and show the research profile."""
    from asusual.cli.importing import show_cost

    user, as_json = group_options(context, user, as_json)
    with open_agent() as agent:
        memory = agent.memory(user)
        report = memory.make_research_profile(partial(show_cost, spend=not estimate))
        profile, has_documents = memory.research_profile(), bool(memory.documents())
    for notice in report.notices if has_documents else ["No documents yet. To add some: asusual import PATH"]:
        err.print(plain(notice), style="yellow")
    if as_json:
        print_json(list(map(inference_json, profile)))
    else:
        show_profile(profile)
    if not (profile or estimate):
        raise typer.Exit(NOT_DONE)


def split_documents(paths: dict[Path, str]) -> list[Path]:
    """Takes the paths that are documents out of those that `import` was given."""
    from asusual.memory.documents.files import holds_documents, holds_papers

    found = list(filter(holds_documents, paths))
    for path in found:
        del paths[path]
    for path in filter(holds_papers, paths):
        err.print(plain(f"{path} holds a history, so its documents are left out. To take them: asusual documents add"))
    return found


def import_documents(
    memory: "Memory", paths: Sequence[Path], estimate: Callable[["ModelCost"], bool], *, alone: bool, quiet: bool
) -> "ImportReport":
    """If none can be read, that is an error only when they are `alone`, with no history imported beside them."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from asusual.core.events import ImportReport
    from asusual.memory.documents.adding import DOCUMENTS
    from asusual.memory_wording import stage_words

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(stage_words(DOCUMENTS), total=1)

        def learning(stage: str, share: float) -> None:
            bar.update(task, description=stage_words(stage), completed=0.99 * share)

        try:
            report = memory.add_documents(paths, learning=learning, estimate=estimate)
        except DocumentError as error:
            if alone:
                raise
            faults = str(error).splitlines()
            report = ImportReport(format=DOCUMENTS, skipped=len(faults), examples=faults)
    if not quiet:
        _show_added(report)
    if report.model_calls and not quiet:
        suggest(memory.user, "To see your research profile", "profile")
    return report


def _show_added(report: "ImportReport") -> None:
    counts = [f"{counted(report.added, 'document')} added"]
    counts += [f"{report.duplicates:,} already known"] * bool(report.duplicates)
    counts += [f"{report.skipped:,} not read"] * bool(report.skipped)
    out.print(f"{', '.join(counts)}.")
    for fault in report.examples:
        out.print(plain(f"  {fault}"), style="yellow")
    if report.model_calls:
        out.print(f"  Model calls: {report.model_calls:,}, with {report.model_tokens:,} tokens.")
    for notice in report.notices:
        err.print(plain(notice), style="yellow")


def inference_json(entry: "Inference") -> dict[str, object]:
    return entry.model_dump(mode="json") | {"why": entry.why}


def show_profile(profile: Sequence["Inference"]) -> None:
    for dimension, entries in groupby(profile, key=lambda entry: entry.dimension):
        out.print(f"\nFrom your documents: {dimension.replace('_', ' ')}", style="bold")
        for entry in entries:
            _show_inference(entry)


def _show_inference(entry: "Inference") -> None:
    from asusual.cli.display import line

    marks = [entry.why, *(["in your words"] * entry.edited), *(["switched off"] * (not entry.enabled))]
    text = (entry.text, "" if entry.enabled else "dim strike")
    line(out, (f"{entry.id[:ID_SHOWN]}  ", "cyan"), text, (f"  {', '.join(marks)}", "dim"))


def show_quotes(entry: "Inference", as_json: bool) -> None:
    if as_json:
        print_json(inference_json(entry))
        return
    _show_inference(entry)
    for quote in entry.quotes:
        out.print(plain(f"  “{' '.join(quote.text.split())}”"))
        out.print(plain(f"    {', '.join(filter(None, [quote.passage.title, quote.passage.where]))}"), style="dim")


def show_passages(passages: Sequence["Passage"]) -> None:
    for passage in passages:
        text = passage.text.removeprefix(f"{passage.where}\n")
        out.print(plain(f"    {passage.where}: " if passage.where else "    "), style="dim", end="")
        out.print(plain(" ".join(text.split())))
