import shutil
from pathlib import Path

import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from asusual import DocumentError, InputError
from asusual.memory.documents import files
from asusual.memory.documents.files import is_document_path, read_document
from asusual.memory.importers.io.files import file_from_path
from asusual.tools.embedder import MAX_EMBEDDED_CHARS

from support.papers import HEDGES, PONDS, TIDES, pdf, written

HISTORY = "time,url,title\n2025-03-01T10:00:00,https://shop.example/a,Kettle\n2025-03-02T10:00:00,https://shop.example/b,Mug\n"


def read(path):
    document, text = read_document(file_from_path(Path(path)))
    return document.title, [(each.where, each.text) for each in text.passages]


def test_a_pdf_is_read_column_by_column_without_its_margins_and_with_its_words_rejoined():
    def page(bird):
        left = [f"A long-term survey of the {bird} needs many obser-", "vers, who return each spring to the same long-"]
        return [
            [*left, "term plots and walk along the same lines until"],
            [f"every {bird} has been counted at least twice."],
        ]

    title, passages = read(pdf("birds.pdf", page("lark"), page("wren"), page("tit"), title="Counting birds"))
    assert title == "Counting birds"
    assert passages[1] == (
        "page 2",
        "A long-term survey of the wren needs many observers, who return each spring to the same long-term plots "
        "and walk along the same lines until every wren has been counted at least twice.",
    )


def test_html_gives_its_content_by_heading():
    assert read(written("tides.html", TIDES)) == (
        "Tides",
        [
            ("Tides", "Tides\n\nThe moon raises two bulges in the ocean, on opposite sides of the earth."),
            ("Neaps", "Neaps\n\nfirst quarter"),
        ],
    )


def test_markdown_gives_its_words_without_marks():
    text = (
        "---\ntitle: 'On lists'\nauthor: nobody\n---\n#\u00a0Summary\n\nA **Vec<T>** is [a list](https://a.example).\n"
    )
    assert read(written("lists.md", text)) == ("On lists", [("Summary", "Summary\n\nA Vec<T> is a list.")])


def test_underlined_lines_of_a_text_are_headings():
    text = "Title: Soil\nStatus: draft\n\nWorms\n=====\n\nThey turn\nthe soil.\n"
    assert read(written("soil.rst", text))[0] == "Soil"
    assert read("soil.rst")[1][-1] == ("Worms", "Worms\n\nThey turn the soil.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.html"])
def test_encodings_and_line_endings_give_the_same_document(name, encoding):
    text = "# Café\n\nNaïve counts – they mislead.\n"
    other = written(f"other/{name}", text.replace("\n", "\r\n"), encoding)
    assert read(other) == read(written(name, text))


@pytest.mark.parametrize("sentence", ["This is sentence {} of many. ", "word{} ", "第{}句。", "x{}"])
def test_long_text_is_cut_into_passages_that_lose_nothing(sentence):
    text = "".join(map(sentence.format, range(900)))
    passages = [passage for _, passage in read(written("long.txt", text))[1]]
    assert all(MAX_EMBEDDED_CHARS // 6 < len(passage) <= MAX_EMBEDDED_CHARS for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(passage.endswith(sentence.strip()[-1]) for passage in passages) or sentence.strip().endswith("}")


def test_each_unreadable_file_is_named_with_its_cause_and_the_others_go_in(agent, monkeypatch):
    monkeypatch.setattr(files, "MAX_DOCUMENT_CHARS", 1000)
    Path("in").mkdir()
    scan = Canvas("in/scan.pdf")
    scan.drawInlineImage(Image.new("L", (20, 20)), 0, 0)
    scan.drawString(10, 10, "Scanned with a phone")
    scan.save()
    pdf("in/locked.pdf", [["Secret words"]], encrypt="key")
    written("in/broken.pdf", "%PDF-1.4 and no more")
    written("in/empty.md", "\n")
    written("in/long.txt", "word " * 300)
    written("in/visits.txt", HISTORY)
    with Path("in/huge.pdf").open("wb") as huge:
        huge.truncate(files.MAX_DOCUMENT_BYTES + 1)
    Path("letter.docx").write_bytes(b"PK\x03\x04" + bytes(range(256)))
    for name in ("in/hedges.md", "in/.hidden/notes.md", "in/code.py"):
        written(name, f"{HEDGES}{name}")

    report = agent.memory("kim").add_documents(["in", "letter.docx", "missing.pdf"])

    assert (report.added, report.skipped) == (1, 9)
    causes = {Path(path).name: cause for path, _, cause in (each.partition(": ") for each in report.examples)}
    expected = {
        "scan.pdf": "may be a scan",
        "locked.pdf": "encrypted",
        "broken.pdf": "damaged",
        "empty.md": "no text",
        "long.txt": "over the limit of 1,000 characters",
        "huge.pdf": "over the limit of 50 MB",
        "visits.txt": "is a history",
        "letter.docx": "not PDF, Markdown, text or HTML",
        "missing.pdf": "no such file",
    }
    assert {name: words for name, words in expected.items() if words in causes[name]} == expected
    with pytest.raises(DocumentError, match=r"scan\.pdf: it holds no text"):
        agent.memory("kim").add_documents("in/scan.pdf")


@pytest.mark.parametrize(
    ("name", "text", "is_document"),
    [
        ("ponds.txt", PONDS, True),
        ("tides.html", TIDES, True),
        ("table.md", HISTORY, True),
        ("visits.txt", HISTORY, False),
        ("links.txt", "https://a.example/one\nhttps://b.example/two\n", False),
        ("cut.txt", '{"Browser History": [{"title": "A kettle that whistles', False),
        ("notes.csv", PONDS, False),
        ("bookmarks.html", "<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><A HREF='https://a.example'>A</A>", False),
    ],
)
def test_documents_are_told_from_history_exports(name, text, is_document):
    assert is_document_path(written(name, text)) is is_document


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_or_a_zip_is_documents_unless_a_history_is_in_it(agent, papers, zipped):
    def packed():
        return shutil.make_archive("papers", "zip", papers) if zipped else papers

    written("papers/__MACOSX/._ponds.txt", "A resource fork")
    assert is_document_path(packed())
    assert agent.memory("kim").add_documents(packed()).added == 2
    written("papers/visits.csv", HISTORY)
    assert not is_document_path(packed())


@pytest.mark.parametrize("paths", [None, [], [3], ""])
def test_what_is_no_path_is_refused(agent, paths):
    with pytest.raises(InputError, match="path"):
        agent.memory("kim").add_documents(paths)
