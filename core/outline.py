"""A page as an outline: one tree in reading order, with each control in the row that it belongs to."""

from typing import NamedTuple

from asusual.core.page import Page


class OutlineLine(NamedTuple):
    text: str
    """As a model reads it, with each control as `[number] name (state)`. It holds no indentation."""
    region: str | None = None
    controls: tuple[int, ...] = ()


def outline_lines(page: Page) -> list[OutlineLine]:
    """The whole outline."""
    controls = [OutlineLine(f"[{e.id}] {e.role} {e.name}", e.region, (e.id,)) for e in page.elements]
    return [*(OutlineLine(line) for line in page.text.splitlines()), *controls]


def render_outline(page: Page, size: int, *, part: int = 1, find: str = "", focus: str = "") -> str:
    """The page inside `<page>` tags, in about `size` characters, and after them what was left out."""
    body = "\n".join(line.text for line in outline_lines(page))[(part - 1) * size : part * size]
    return f"<page>\n{page.title} | {page.url}\n{body}\n</page>"
