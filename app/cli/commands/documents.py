"""`documents_app`: your own papers and notes, and the research profile inferred from them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asusual.cli.common import (
    EXIT_NOT_DONE,
    SHORT_ID_CHARS,
    GroupUserOption,
    JsonOption,
    err,
    open_agent,
    out,
    print_json,
    resolve_group_options,
)
from asusual.cli.editing import suggest_command
from asusual.core.errors import DocumentError
from asusual.core.text.strings import collapse_whitespace, format_count
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.documents import Inference, Passage
    from asusual.core.events import ImportReport, ModelCost
    from asusual.user_memory import Memory

documents_app = typer.Typer(help="List your documents, add some, or make the research profile from them.")
EstimateOption = Annotated[bool, typer.Option("--estimate", help="Say what the model would cost, without calling it.")]


@documents_app.callback(invoke_without_command=True)
def list_documents(context: typer.Context, user: GroupUserOption = None, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand:
        return
    from asusual.cli.display.run import print_line

    user, as_json = resolve_group_options(context, user, as_json)
    with open_agent() as agent:
        memory, zone = agent.memory(user), agent.settings.zone
        found = memory.documents()
    if as_json:
        print_json(found)
        return
    for each in found:
        about = f"  {each.name}, added {each.added.astimezone(zone):%Y-%m-%d}"
        print_line(out, (f"{each.id[:SHORT_ID_CHARS]}  ", "cyan"), (each.title, ""), (about, "dim"))
    if found:
        suggest_command(memory.user, "\nTo forget one", "forget --id ID")
    else:
        suggest_command(memory.user, "No documents yet. To add PDF, Markdown, text or HTML files", "import PATH")


@documents_app.command()
def add(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.", readable=False)],
    estimate: EstimateOption = False,
    user: GroupUserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add documents: also text files with any suffix, and those in a folder that holds a history."""
    from asusual.cli.commands.imports import show_model_cost

    user, as_json = resolve_group_options(context, user, as_json)
    with open_agent() as agent:
        on_cost = partial(show_model_cost, spend=not estimate)
        report = import_documents(agent.memory(user), paths, on_cost, alone=True, quiet=as_json)
    if as_json:
        print_json(report)


@documents_app.command("profile")
def make_profile(
    context: typer.Context, estimate: EstimateOption = False, user: GroupUserOption = None, as_json: JsonOption = False
) -> None:
    """Have the model read the documents that it has not read yet, and show the research profile."""
    from asusual.cli.commands.imports import show_model_cost

    user, as_json = resolve_group_options(context, user, as_json)
    with open_agent() as agent:
        memory = agent.memory(user)
        report = memory.make_research_profile(partial(show_model_cost, spend=not estimate))
        profile, has_documents = memory.research_profile(), bool(memory.documents())
    for notice in report.notices if has_documents else ["No documents yet. To add some: asusual import PATH"]:
        err.print(sanitise(notice), style="yellow")
    if as_json:
        print_json(list(map(inference_json, profile)))
    else:
        show_research_profile(profile)
    if not (profile or estimate):
        raise typer.Exit(EXIT_NOT_DONE)


def pop_document_paths(paths: dict[Path, str]) -> list[Path]:
    """Takes the paths that are documents out of those that `import` was given."""
    from asusual.memory.documents.files import contains_papers, is_document_path

    found = list(filter(is_document_path, paths))
    for path in found:
        del paths[path]
    for path in filter(contains_papers, paths):
        err.print(
            sanitise(f"{path} holds a history, so its documents are left out. To take them: asusual documents add")
        )
    return found


def import_documents(
    memory: "Memory", paths: Sequence[Path], estimate: Callable[["ModelCost"], bool], *, alone: bool, quiet: bool
) -> "ImportReport":
    """If none can be read, that is an error only when they are `alone`, with no history imported beside them."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from asusual.core.events import ImportReport
    from asusual.memory.documents.importing import DOCUMENTS_FORMAT
    from asusual.presentation.memory import format_import_stage

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(format_import_stage(DOCUMENTS_FORMAT), total=1)

        def learning(stage: str, share: float) -> None:
            bar.update(task, description=format_import_stage(stage), completed=0.99 * share)

        try:
            report = memory.add_documents(paths, learning=learning, estimate=estimate)
        except DocumentError as error:
            if alone:
                raise
            faults = str(error).splitlines()
            report = ImportReport(format=DOCUMENTS_FORMAT, skipped=len(faults), examples=faults)
    if not quiet:
        _show_documents_added(report)
    if report.model_calls and not quiet:
        suggest_command(memory.user, "To see your research profile", "profile")
    return report


def _show_documents_added(report: "ImportReport") -> None:
    counts = [f"{format_count(report.added, 'document')} added"]
    counts += [f"{report.duplicates:,} already known"] * bool(report.duplicates)
    counts += [f"{report.skipped:,} not read"] * bool(report.skipped)
    out.print(f"{', '.join(counts)}.")
    for fault in report.examples:
        out.print(sanitise(f"  {fault}"), style="yellow")
    if report.model_calls:
        out.print(f"  Model calls: {report.model_calls:,}, with {report.model_tokens:,} tokens.")
    for notice in report.notices:
        err.print(sanitise(notice), style="yellow")


def inference_json(entry: "Inference") -> dict[str, object]:
    return entry.model_dump(mode="json") | {"why": entry.why}


def show_research_profile(profile: Sequence["Inference"]) -> None:
    for dimension, entries in groupby(profile, key=lambda entry: entry.dimension):
        out.print(f"\nFrom your documents: {dimension.replace('_', ' ')}", style="bold")
        for entry in entries:
            _show_inference(entry)


def _show_inference(entry: "Inference") -> None:
    from asusual.cli.display.run import print_line

    marks = [entry.why, *(["in your words"] * entry.edited), *(["switched off"] * (not entry.enabled))]
    text = (entry.text, "" if entry.enabled else "dim strike")
    print_line(out, (f"{entry.id[:SHORT_ID_CHARS]}  ", "cyan"), text, (f"  {', '.join(marks)}", "dim"))


def show_inference_with_quotes(entry: "Inference", as_json: bool) -> None:
    if as_json:
        print_json(inference_json(entry))
        return
    _show_inference(entry)
    for quote in entry.quotes:
        out.print(sanitise(f"  “{collapse_whitespace(quote.text)}”"))
        out.print(sanitise(f"    {', '.join(filter(None, [quote.passage.title, quote.passage.where]))}"), style="dim")


def show_passages(passages: Sequence["Passage"]) -> None:
    for passage in passages:
        text = passage.text.removeprefix(f"{passage.where}\n")
        out.print(sanitise(f"    {passage.where}: " if passage.where else "    "), style="dim", end="")
        out.print(sanitise(collapse_whitespace(text)))
