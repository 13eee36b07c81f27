"""Prints added documents, their passages and the research profile."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from asusual.cli.common import SHORT_ID_CHARS, err, out, print_json, print_line
from asusual.core.text.strings import collapse_whitespace, format_count
from asusual.presentation.terminal import sanitise

if TYPE_CHECKING:
    from asusual.core.documents import Inference, Passage
    from asusual.core.events import ImportReport


def show_documents_added(report: "ImportReport") -> None:
    counts = [f"{format_count(report.added, 'document')} added"]
    if report.duplicates:
        counts.append(f"{report.duplicates:,} already known")
    if report.skipped:
        counts.append(f"{report.skipped:,} not read")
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
    marks = [entry.why]
    if entry.edited:
        marks.append("in your words")
    if not entry.enabled:
        marks.append("switched off")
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
