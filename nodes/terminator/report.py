"""Answers and reports that cite only pages which the run opened."""

import re

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint
from asusual.core.execution import Note, Situation
from asusual.nodes.common.prompt_sections import LONGEST_TEXT
from asusual.tools.chat.prompting import clip

_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_URL = re.compile(r"(?:https?://|www\.)[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]", re.I)
_MARK = re.compile(r" ?\[\d+(?:, ?\d+)*\]")


class Section(BaseModel):
    heading: str = Field(max_length=80)
    text: str = Field(max_length=LONGEST_TEXT)
    sources: list[int] = Field(default_factory=list, max_length=8)
    shaped_by: str = Field(default="", max_length=60)


class Report(BaseModel):
    sections: list[Section] = Field(max_length=6)


def sources_of(situation: Situation) -> list[Note]:
    """One entry for each page that was noted, in order, and for the last page. A tool's result has no address."""
    page, merged = situation.page, dict[str, Note]()
    here = [] if page.is_broken or not page.url.startswith("http") else [Note(text="", url=page.url, title=page.title)]
    for note in (*situation.trail.notes, *here):
        from_tool = note.tool is not None or not note.url.startswith("http")
        first = merged.setdefault(note.title if from_tool else note.url, Note(text="", url="", title=note.title))
        first.text, first.url = f"{first.text} {note.text}".strip(), "" if from_tool else note.url
    return list(merged.values())


def without_foreign_links(text: str, situation: Situation) -> str:
    """Keeps an address only if the run opened it or the page shows it, as it may when the address is the answer."""
    page = situation.page
    known = {page.url, *(step.url for step in situation.trail.steps), *(e.href for e in page.elements)}
    return _URL.sub(lambda url: url[0] if url[0] in known or url[0] in page.text else "(link removed)", text)


def _cited(numbers: list[int], sources: list[Note]) -> list[Note]:
    return [sources[n - 1] for n in dict.fromkeys(numbers) if 0 < n <= len(sources)]


def in_markdown(report: Report, sources: list[Note]) -> str:
    """A section that rests on no page is left out. Empty if none is left."""
    used: list[Note] = []
    parts = []
    for section in report.sections:
        if pages := _cited(section.sources, sources):
            used += [page for page in pages if page not in used]
            marks = "".join(f"[{used.index(page) + 1}]" for page in pages)
            parts.append(f"## {_plain(clip(section.heading, 80))}\n\n{_plain(section.text)} {marks}")
    listed = (f"{n}. {_plain(clip(page.title, 100))} {page.url}".strip() for n, page in enumerate(used, 1))
    return "\n\n".join([*parts, "## Sources", "\n".join(listed)]) if parts else ""


def shaped_passages(report: Report, constraints: list[Constraint]) -> dict[str, str]:
    """The text of each section that a constraint shaped, with that constraint's id."""
    ids = {each.id for each in constraints}
    return {_plain(each.text): each.shaped_by for each in report.sections if each.shaped_by in ids}


def _plain(text: str) -> str:
    return _MARK.sub("", _URL.sub("", _LINK.sub(r"\1", text))).strip()
