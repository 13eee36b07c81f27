"""Extracts the title and the sections of HTML, Markdown and plain text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lxml import etree, html
from markdown_it import MarkdownIt

from asusual.core.text.strings import collapse_whitespace
from asusual.memory.documents.passages import ExtractedDocument
from asusual.memory.documents.records import DocumentSection

MAX_HEADING_CHARS = 200

_HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_HTML5_BLOCK_TAGS = {"section", "article", "header", "aside", "figcaption"}
# The tags that end a paragraph. Cells are left out so that a table's row stays together.
_BLOCK_TAGS = (html.defs.block_tags | _HTML5_BLOCK_TAGS) - {"td", "th", "ins", "del"}
_BOILERPLATE_XPATH = (
    "//title | //script | //style | //noscript | //template | //svg | //nav | //select | //button | //annotation"
    " | //footer[not(ancestor::blockquote)] | //*[@hidden or @aria-hidden='true' or @role='navigation']"
    " | //a[starts-with(@href, '#') and string-length(normalize-space()) = 1 and contains('¶#§', normalize-space())]"
)
# YAML between `---` lines or TOML between `+++` lines, at the start of a Markdown file.
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(?=\w+ ?[:=])(.*?)\n(?:\1|\.\.\.)[ \t]*\n", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title ?[:=] *[\"']?(\w.*?)[\"']? *$", re.IGNORECASE | re.MULTILINE)
# A line followed by "===" or "---", and perhaps preceded by it too.
_UNDERLINED = re.compile(r"(?:[=~^*#-]{3,}\n)?(.+)\n[=~^*#-]{3,}(?:\n|\Z)")


class _Block(NamedTuple):
    text: str
    is_heading: bool = False


def extract_html(text: str) -> ExtractedDocument:
    try:
        # As bytes, since lxml refuses text that declares an encoding.
        root = html.document_fromstring(
            text.encode(errors="replace"), html.HTMLParser(encoding="utf-8", huge_tree=True)
        )
    except etree.ParserError:
        return ExtractedDocument(None, [])
    etree.strip_tags(root, etree.Comment, etree.ProcessingInstruction)
    declared_title = root.xpath("string(//meta[@name='citation_title']/@content)") or root.xpath("string(//head/title)")
    for element in root.xpath(_BOILERPLATE_XPATH):
        if element is not root:
            element.drop_tree()
    heading = collapse_whitespace(root.xpath("string(//h1)"))
    # A page's title often adds the site's name to its first heading.
    title = (
        heading
        if heading and (not declared_title.strip() or declared_title.strip().startswith(heading))
        else declared_title
    )
    main = root.xpath("//main | //*[@role='main']")
    return ExtractedDocument(title, _sections(_blocks(main[0] if len(main) == 1 else root)))


def extract_markdown(text: str) -> ExtractedDocument:
    front_matter = _FRONT_MATTER.match(text)
    body = text[front_matter.end() :] if front_matter else text
    # Keeps `Vec<T>` from being read as a tag. The zero-width space is later removed with the control characters.
    body = re.sub(r"(?<=\w)<(?=[A-Z]\w*[>,])", "<\u200b", body)
    rendered = extract_html(MarkdownIt().enable("table").render(body))
    if front_matter and (title_field := _TITLE_FIELD.search(front_matter[2])):
        return ExtractedDocument(title_field[1], rendered.sections)
    # A top-level heading is the title only if it is the sole one, or opens the document.
    has_title = len(re.findall(r"^(?:# |=+$)", body, re.MULTILINE)) == 1 or body.lstrip().startswith("# ")
    return ExtractedDocument(rendered.title if has_title else None, rendered.sections)


def extract_text(text: str) -> ExtractedDocument:
    """Extracts plain text. An underlined line is a heading, as in reStructuredText."""
    paragraphs = [
        paragraph.strip("\n") for paragraph in re.split(r"\n\s*\n", re.sub(r"[ \t]+(?=\n)", "", text.strip()))
    ]
    blocks = []
    for paragraph in paragraphs:
        if heading := _UNDERLINED.match(paragraph):
            blocks.append(_Block(heading[1], is_heading=True))
        blocks.append(_Block(paragraph[heading.end() :] if heading else paragraph))
    if title_field := _TITLE_FIELD.search(paragraphs[0]):
        return ExtractedDocument(title_field[1], _sections(blocks))
    first = blocks[0].text
    is_title = len(first) <= MAX_HEADING_CHARS and "\n" not in first and not first.endswith((".", ",", ":"))
    return ExtractedDocument(first if is_title else None, _sections(blocks))


def _blocks(root: Any) -> Iterator[_Block]:
    parts: list[str] = []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag in _BLOCK_TAGS or element is root:
            yield _Block("".join(parts), is_heading=event == "end" and element.tag in _HEADING_TAGS)
            parts = []
        elif element.tag in ("br", "td", "th"):
            parts.append(" ")
        parts.append((element.text if event == "start" else element.tail) or "")


def _sections(blocks: Iterable[_Block]) -> list[DocumentSection]:
    """Groups blocks into sections that start at a heading. Consecutive headings share one, named for the last."""
    sections = []
    heading = ""
    paragraphs: list[str] = []
    has_body = False
    for block in blocks:
        if not (text := collapse_whitespace(block.text)):
            continue
        if block.is_heading:
            if has_body:
                sections.append(DocumentSection(text="\n\n".join(paragraphs), where=heading))
                paragraphs = []
            heading = text[:MAX_HEADING_CHARS]
        paragraphs.append(text)
        has_body = not block.is_heading
    if paragraphs:
        sections.append(DocumentSection(text="\n\n".join(paragraphs), where=heading))
    return sections
