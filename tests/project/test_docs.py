import re
import runpy

import pytest

from support.paths import CHECKOUT
from support.shoppers import THRIFTY, add_history

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
SOURCE_FOLDERS = ("app", "core", "tools", "memory", "nodes", "graphs", "evals", "tests", "examples", "scripts", "docs")


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/embedding.md", "docs/roles.md", "docs/steering.md", "docs/habits.md", "docs/resolving.md"],
)
def test_examples_run(page, agent, shop, tmp_path):
    add_history(agent, shop)
    (tmp_path / "history.jsonl").write_text("\n".join(event.model_dump_json() for event in shop.history(THRIFTY)))
    examples = re.findall(r"^```python\n(.*?)^```", (CHECKOUT / page).read_text(), re.S | re.M)
    assert examples
    exec(compile("\n".join(examples), page, "exec"), {"__name__": "example"})


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_sections_lead_to_a_heading():
    pattern = r"\]\((?!http)([^)#]+\.md|)#([^)]+)\)"
    links = [(page, file, anchor) for page in PAGES for file, anchor in re.findall(pattern, prose_of(page))]
    assert links
    assert [
        (page.name, f"{file}#{anchor}")
        for page, file, anchor in links
        if anchor not in anchors_of(page.parent / file if file else page)
    ] == []


def test_source_paths_that_the_pages_name_exist():
    pattern = rf"`((?:{'|'.join(SOURCE_FOLDERS)})/[\w./-]*)`"
    paths = [(page.name, path) for page in PAGES for path in re.findall(pattern, prose_of(page))]
    assert paths
    assert [(page, path) for page, path in paths if not (CHECKOUT / path).exists()] == []


def test_the_page_of_the_roles_types_is_current():
    script = runpy.run_path(str(CHECKOUT / "scripts" / "role_types.py"))
    page = script["page"]()
    assert "| `setback`: str or None | Why the last plan fell short. |" in page
    assert script["PAGE"].read_text(encoding="utf-8") == page, "Run `make reference`."
