"""Renders a report as Markdown and as HTML. All of its text came from a model or a source, so all of it is escaped."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from asusual.core.report import (
    ACTION_GROUP_LABELS,
    Report,
    ReportSearch,
    ReportSentence,
    ReportSource,
    ResearchActionOutcome,
)
from asusual.core.text.strings import collapse_whitespace
from asusual.nodes.research.plan_steps import MAX_REPORT_ACTIONS

GOLDEN_ANGLE = 137.5  # degrees of hue between actions, which keeps their colours apart however many there are
_SOURCE_NOTES = {"paper": "abstract only", "page": "read in the browser", "document": "your own document"}
# Inline markup, the "&" of an entity, and a start that would make a list or a heading, such as "- " or "1. ".
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>#|~]|&(?=#?\w+;)|^[-+=]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )")
_STANDALONE_PAGE = Markup("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>body {{ max-width: 68rem; margin: 2.5rem auto; padding: 0 1.25rem; font-family: system-ui, sans-serif; }}
{style}</style>
<main>{report}</main>
</html>
""")


def render_report_html(report: Report, level: int) -> Markup:
    """Returns an HTML fragment that needs `report_stylesheet()`. `level` is the heading level of the title."""
    return Markup(_template().render(report=report, level=level))


def render_report_files(report: Report) -> dict[str, str]:
    """Returns the contents of the Markdown file and of the standalone HTML file, keyed by file suffix."""
    page = _STANDALONE_PAGE.format(
        title=report.title or report.question, style=Markup(report_stylesheet()), report=render_report_html(report, 1)
    )
    return {".md": f"{render_report_markdown(report, full=True)}\n", ".html": str(page)}


@cache
def report_stylesheet() -> str:
    hues = (
        f'[data-action="{n + 1}"] {{ --hue: {(205 + n * GOLDEN_ANGLE) % 360:g}; }}' for n in range(MAX_REPORT_ACTIONS)
    )
    return "\n".join([Path(__file__).with_name("report.css").read_text(encoding="utf-8"), *hues])


def render_report_markdown(report: Report, *, full: bool) -> str:
    """Returns the report as Markdown.

    With `full`, it also marks the sentences of each action, gives the quotes, and says how the report was made.
    """
    blocks = [f"# {_escape_markdown(report.title or report.question)}"]
    for section in report.sections:
        if section.heading:
            blocks.append(f"## {_escape_markdown(section.heading)}")
        for paragraph in section.paragraphs:
            text = " ".join(_format_sentence(sentence, full) for sentence in paragraph.sentences)
            blocks.append(f"- {text}" if paragraph.bullet else text)

    done: list[str] = []
    not_done: list[str] = []
    for number, action in enumerate(report.actions, 1):
        if not action.carried_out:
            not_done.append(_format_action(number, action, full))
        elif full:
            done.append(_format_action(number, action, full))
    appendices = {
        "Not carried out": not_done,
        "Actions carried out": done,
        "Sources": [_format_source(report, number, full) for number in range(1, len(report.sources) + 1)],
        "How it was made": [f"- {_escape_markdown(line)}" for line in methodology_lines(report)] if full else [],
    }
    blocks += [f"## {heading}\n\n" + "\n".join(lines) for heading, lines in appendices.items() if lines]
    return "\n\n".join(blocks)


def source_url(source: ReportSource) -> str | None:
    """Returns the percent-encoded URL to link to, or None unless it is http or https."""
    is_web = source.url.lower().startswith(("http://", "https://"))
    return quote(source.url, safe="%/:?#[]@!$&'()*+,;=", errors="replace") if is_web else None


def source_details(source: ReportSource) -> str:
    return f"{source.byline} ({_SOURCE_NOTES[source.kind]})".strip()


def citation_marks(sentence: ReportSentence) -> str:
    return "".join(f"[{number}]" for number in sorted({citation.source for citation in sentence.citations}))


def cited_quotes(report: Report, source_number: int) -> list[str]:
    """Returns the distinct quotes from one source, each with its location if that is known."""
    quotes = []
    for sentence in report.sentences:
        for citation in sentence.citations:
            if citation.source == source_number:
                location = f" ({citation.where})" if citation.where else ""
                quotes.append(f"“{citation.quote}”{location}")
    return list(dict.fromkeys(quotes))


def methodology_lines(report: Report) -> Iterator[str]:
    """Yields what was searched for and where, what could not be read, and what the fact check removed."""
    yield from map(_format_search, report.searches)
    if report.since_year:
        yield f"Only papers from {report.since_year} on were searched for."
    yield from report.problems
    yield "Every quote was found in its source, and a separate check judged that the quotes support their sentence."
    if not all(sentence.citations for sentence in report.sentences):
        yield "A sentence with no source number is the writer's own remark or suggestion."
    if report.removed:
        yield f"Sentences that failed the check and were removed: {report.removed}."


def _format_search(search: ReportSearch) -> str:
    outcome = search.problem or ("" if search.found is None else f"{search.found} found.")
    return f"Search terms for {search.where}: “{search.terms}”. {outcome}".strip()


def _format_sentence(sentence: ReportSentence, full: bool) -> str:
    actions = f"(A{', A'.join(map(str, sorted(sentence.actions)))})" if sentence.actions and full else ""
    return " ".join(filter(None, [_escape_markdown(sentence.text), citation_marks(sentence), actions]))


def _format_action(number: int, action: ResearchActionOutcome, full: bool) -> str:
    details = [action.reason] if action.reason else []
    if action.basis and full:
        details.append(f"From your profile: {action.basis}")
    return "\n  - ".join([f"- A{number}. {_escape_markdown(action.text)}", *map(_escape_markdown, details)])


def _format_source(report: Report, number: int, full: bool) -> str:
    source = report.sources[number - 1]
    url = source_url(source)
    link = f" <{url}>" if url else ""
    title = _escape_markdown(source.title).rstrip(".")
    first_line = f"{number}. {title}. {_escape_markdown(source_details(source))}{link}"
    quotes = cited_quotes(report, number) if full else []
    return "\n    - ".join([first_line, *map(_escape_markdown, quotes)])


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", collapse_whitespace(text))


@cache
def _template() -> Template:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(
        groups=ACTION_GROUP_LABELS,
        link=source_url,
        details=source_details,
        quotes=cited_quotes,
        method=methodology_lines,
    )
    return environment.get_template("report.html")
