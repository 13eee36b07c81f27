"""`documents`: the user's own papers and notes, and the research profile that is inferred from them."""

from collections.abc import Callable, Sequence
from functools import partial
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
    print_line,
    resolve_group_options,
)
from asusual.cli.display.documents import inference_json, show_documents_added, show_research_profile
from asusual.cli.display.imports import import_progress_bar, show_model_cost
from asusual.cli.editing import suggest_command
from asusual.core.errors import DocumentError
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.events import ImportReport, ModelCost
    from asusual.user_memory import Memory

documents_app = typer.Typer(help="List your documents, add some, or make the research profile from them.")
EstimateOption = Annotated[bool, typer.Option("--estimate", help="Say what the model would cost, without calling it.")]


@documents_app.callback(invoke_without_command=True)
def list_documents(context: typer.Context, user: GroupUserOption = None, as_json: JsonOption = False) -> None:
    if context.invoked_subcommand:
        return
    user, as_json = resolve_group_options(context, user, as_json)
    with open_agent() as agent:
        memory, zone = agent.memory(user), agent.settings.zone
        documents = memory.documents()
    if as_json:
        print_json(documents)
        return
    for document in documents:
        about = f"  {document.name}, added {document.added.astimezone(zone):%Y-%m-%d}"
        print_line(out, (f"{document.id[:SHORT_ID_CHARS]}  ", "cyan"), (document.title, ""), (about, "dim"))
    if documents:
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
    """Removes the paths of documents from `paths`, and returns them. Warns of documents inside a history's folder."""
    from asusual.memory.documents.files import contains_papers, is_document_path

    documents = list(filter(is_document_path, paths))
    for path in documents:
        del paths[path]
    for path in filter(contains_papers, paths):
        err.print(
            sanitise(f"{path} holds a history, so its documents are left out. To take them: asusual documents add")
        )
    return documents


def import_documents(
    memory: "Memory", paths: Sequence[Path], estimate: Callable[["ModelCost"], bool], *, alone: bool, quiet: bool
) -> "ImportReport":
    """Adds documents with a progress bar, and prints the report unless `quiet`.

    If no document can be read, it raises `DocumentError` only when `alone`, that is, when the command imported no
    history.
    """
    from asusual.core.events import ImportReport
    from asusual.memory.documents.importing import DOCUMENTS_FORMAT
    from asusual.presentation.memory import format_import_stage

    with import_progress_bar(format_import_stage(DOCUMENTS_FORMAT)) as update_bar:

        def learning(stage: str, share: float) -> None:
            update_bar(format_import_stage(stage), share)

        try:
            report = memory.add_documents(paths, learning=learning, estimate=estimate)
        except DocumentError as error:
            if alone:
                raise
            faults = str(error).splitlines()
            report = ImportReport(format=DOCUMENTS_FORMAT, skipped=len(faults), examples=faults)
    if not quiet:
        show_documents_added(report)
    if report.model_calls and not quiet:
        suggest_command(memory.user, "To see your research profile", "profile")
    return report
