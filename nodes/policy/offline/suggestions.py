"""The entries that an autocomplete offers for what was typed."""

from asusual.core.page import Element, Page
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import says
from asusual.nodes.checks.labels import roots
from asusual.nodes.checks.offers import is_field, leads_away


def suggestion(typed: str, page: Page) -> Element | None:
    """The suggestion that is most nearly the text itself; among equals, the site's first."""
    wanted = stems(typed)
    offered = [
        element
        for element in page.elements
        if _is_suggestion(element, page) and not element.hidden and roots(typed) and roots(typed) <= roots(element.name)
    ]

    def distance(element: Element) -> tuple[bool, ...]:
        name = stems(element.name)
        return (
            element.role != "option",
            name != wanted,
            name[: len(wanted)] != wanted,
            not mentions(element.name, typed),
        )

    return min(offered, key=distance, default=None)


def _is_suggestion(element: Element, page: Page) -> bool:
    if element.role in ("option", "menuitem") or (says(element.hint, "page.suggestion") and not is_field(element)):
        return True
    in_row = element.item is not None and bool(page.items[element.item].cells)
    plain = element.role == "button" and not (element.current or in_row or leads_away(element, page))
    return plain and not says(f"{element.name} {element.hint}", "page.remove") and "×" not in element.name
