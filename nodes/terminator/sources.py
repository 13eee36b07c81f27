"""The pages that an answer may draw on or name."""

import re

from asusual.core.execution import Note, Situation

_URL = re.compile(r"(?:https?://|www\.)[^\s<>\"')\]]*[^\s<>\"')\].,;:!?]", re.I)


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
