"""Fields and pictures whose names hide the properties of their form, or of the document."""

import re
from importlib.resources import files

import pytest
from pygments.lexers.javascript import JavascriptLexer
from pygments.token import String

from asusual.core.web.outline import render_outline
from asusual.tools.browser.page_script import rewrite_property_access

SCRIPTS = [file for folder in ("browser/js", "recorder") for file in (files("asusual.tools") / folder).iterdir()]
SCRIPTS = {file.name: file.read_text(encoding="utf-8") for file in SCRIPTS if file.name.endswith(".js")}
# Taken from the scripts, so that a property which they begin to use is tried too.
NAMES = sorted(set(re.findall(r"[.'{] ?([a-z]\w+)", " ".join(SCRIPTS.values()))))

ROWS = "".join(
    f"<li class=result><h3><a href=/{n}>Teapot number {n}</a></h3>$1{n}.00"
    f"<form action=/keep>{{fields}}<button>Keep</button></form>"
    for n in range(3)
)
PAGE = f"""<title>Teapots</title><div hidden>{{loose}}</div><h1>All teapots</h1><ul>{ROWS}</ul>
<div id=inner_host><template shadowrootmode=open><form>{{fields}}
<label><input type=checkbox>Gift wrap</label></form></template></div>
<form action=/find aria-label=Finder>{{fields}}Words <input name=wanted_words><button>Find</button></form>
Note <input>"""


@pytest.mark.asyncio(loop_scope="session")
@pytest.mark.parametrize(
    ("place", "markup"),
    [("fields", "<input type=hidden name={}>"), ("fields", "<input type=hidden id={}>"), ("loose", "<img name={}>")],
    ids=["field names", "field ids", "pictures in the document"],
)
async def test_no_name_in_the_markup_changes_how_a_page_is_read_or_worked(driver, place, markup):
    async def use(prefix):
        parts = {place: "".join(markup.format(prefix + name) for name in NAMES)}
        page = await driver.show(PAGE.format(**{"fields": "", "loose": ""} | parts))
        seen = [page.title, page.text, page.items, render_outline(page, 9000).split("\n")[2:]]
        seen.append((await driver.do("check", "Gift wrap")).elements)
        await driver.do("type", "Words", "green")
        await driver.do("click", "Find")
        return seen

    assert await use("") == await use("harmless_")
    assert [hit.query for hit in driver.asked("/find")] == [{"wanted_words": "green"}] * 2


def test_rewriting_properties_leaves_every_string_and_pattern_of_the_scripts_alone():
    def texts(source):
        tokens = JavascriptLexer().get_tokens(source)
        return "".join(text for kind, text in tokens if kind in String)

    assert rewrite_property_access("a?.b.c(...d, 0.5)") == "a?.[$b][$c](...d, 0.5)"
    for name, source in SCRIPTS.items():
        assert texts(rewrite_property_access(source)) == texts(source), name
