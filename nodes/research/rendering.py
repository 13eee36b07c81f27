"""A report as Markdown and as HTML. All of its text came from a model or a source, so all of it is escaped."""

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

GOLDEN_ANGLE = 137.5  # degrees of hue; however many actions there are, neighbours differ most
_SOURCE_NOTES = {"paper": "abstract only", "page": "read in the browser", "document": "your own document"}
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
    """A fragment that needs `report_stylesheet()`. `level` is that of the title's heading."""
    return Markup(_template().render(report=report, level=level))


def render_report_files(report: Report) -> dict[str, str]:
    """The texts to save, by suffix."""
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
    """The `full` form also marks each action's sentences, and gives the quotes and how the report was made."""
    blocks = [f"# {_escape_markdown(report.title or report.question)}"]
    for section in report.sections:
        blocks += [f"## {_escape_markdown(section.heading)}"] if section.heading else []
        for paragraph in section.paragraphs:
            text = " ".join(_format_sentence(each, full) for each in paragraph.sentences)
            blocks.append(f"- {text}" if paragraph.bullet else text)
    actions = list(enumerate(report.actions, 1))
    lists = {
        "Not carried out": [_format_action(number, each, full) for number, each in actions if not each.carried_out],
        "Actions carried out": [
            _format_action(number, each, full) for number, each in actions if each.carried_out and full
        ],
        "Sources": [_format_source(report, number, full) for number in range(1, len(report.sources) + 1)],
        "How it was made": [f"- {_escape_markdown(line)}" for line in methodology_lines(report) if full],
    }
    blocks += [f"## {heading}\n\n" + "\n".join(lines) for heading, lines in lists.items() if lines]
    return "\n\n".join(blocks)


def source_url(source: ReportSource) -> str | None:
    """Only a web address is ever linked."""
    is_web = source.url.lower().startswith(("http://", "https://"))
    return quote(source.url, safe="%/:?#[]@!$&'()*+,;=", errors="replace") if is_web else None


def source_details(source: ReportSource) -> str:
    return f"{source.byline} ({_SOURCE_NOTES[source.kind]})".strip()


def citation_marks(sentence: ReportSentence) -> str:
    return "".join(f"[{number}]" for number in sorted({each.source for each in sentence.citations}))


def cited_quotes(report: Report, source_number: int) -> list[str]:
    cited = (each for sentence in report.sentences for each in sentence.citations if each.source == source_number)
    return list(dict.fromkeys(f"“{each.quote}”{f' ({each.where})' if each.where else ''}" for each in cited))


def methodology_lines(report: Report) -> Iterator[str]:
    """What was searched for and where, what could not be read, and what the fact check removed."""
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
    lines = [action.reason, f"From your profile: {action.basis}" if action.basis and full else ""]
    return "\n  - ".join([f"- A{number}. {_escape_markdown(action.text)}", *map(_escape_markdown, filter(None, lines))])


def _format_source(report: Report, number: int, full: bool) -> str:
    source = report.sources[number - 1]
    address = f" <{url}>" if (url := source_url(source)) else ""
    head = (
        f"{number}. {_escape_markdown(source.title).rstrip('.')}. {_escape_markdown(source_details(source))}{address}"
    )
    return "\n    - ".join([head, *(_escape_markdown(each) for each in cited_quotes(report, number) if full)])


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", collapse_whitespace(text))


@cache
def _template() -> Template:
    loader = FileSystemLoader(Path(__file__).parent)
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals.update(
        groups=ACTION_GROUP_LABELS,
        link=source_url,
        details=source_details,
        quotes=cited_quotes,
        method=methodology_lines,
    )
    return templates.get_template("report.html")
