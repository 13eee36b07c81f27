import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from asusual.core.page import Action
from asusual.core.web.outline import outline_lines, render_outline
from asusual.tools.browser.interaction import virtual_lists

from support.browsing import named

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.mark.parametrize(
    "field",
    [
        "<textarea aria-label=Note>Red door.\nRed  gate.</textarea>",
        "<div contenteditable aria-label=Note><p>Red door.<p>Red <b>gate</b>.</div>",
    ],
)
async def test_edit_changes_one_passage_and_the_page_hears_of_it(driver, field):
    await driver.show(f"{field}<script>oninput = (event) => document.title = event.isTrusted</script>")
    for old, why in ("Red", "2 times"), ("Blue", "does not hold"):
        effect = (await driver.do("edit", "Note", "x", old=old)).effect
        assert effect.refused == "no_such_option" and why in effect.detail
    await driver.do("edit", "Note", "Green fence", old="Red gate")
    await driver.do("edit", "Note", "", old=" door")
    page = await driver.do("edit", "Note", " Done.")
    assert named(page, "Note").value.split() == ["Red.", "Green", "fence.", "Done."] and page.title == "true"


async def test_edit_works_in_a_field_that_has_no_selection(driver):
    await driver.show("<input type=email aria-label=Mail value=ann@old.example>")
    assert named(await driver.do("edit", "Mail", "new", old="old"), "Mail").value == "ann@new.example"


NATIVE_DRAG = """card.draggable = true; ondragover = (event) => event.preventDefault();
    ondragstart = (event) => event.dataTransfer.setData('text', 'card');
    ondrop = (event) => event.target.closest('.pile').append(window[event.dataTransfer.getData('text')])"""
POINTER_DRAG = """card.style.cursor = 'grab'; let held, moved;
    card.onpointerdown = (event) => { held = true; event.preventDefault() }; onpointermove = () => moved = held;
    onpointerup = (event) => moved && document.elementFromPoint(event.x, event.y).closest('.pile').append(card)"""


@pytest.mark.parametrize("script", [NATIVE_DRAG, POINTER_DRAG], ids=["native", "pointer"])
async def test_a_card_is_dragged_to_an_empty_column_off_screen(driver, script):
    page = await driver.show(f"""<style>.pile {{height: 90px; margin-bottom: 2000px}}</style>
        <h2>Open</h2><div class=pile><div id=card>Paint</div></div><h2>Done</h2><div class=pile></div>
        <script>{script}</script>""")
    assert named(page, "Paint").draggable
    assert (await driver.do("drag", "Paint", onto=named(page, "Done").id)).text == "Open\nDone\nPaint"


# It has twelve nodes for its sixty rows.
VIRTUAL = """<h1>Parts</h1><div id=pane style="height:300px;overflow:auto"><div id=all
    style="height:1800px;position:relative"></div></div><p id=said>End</p><script>
    all.innerHTML = '<div class=part style=position:absolute><span></span> <button>Order</button></div>'.repeat(12);
    (pane.onscroll = () => {
        for (let first = Math.min(48, Math.floor(pane.scrollTop / 30)), n = first; n < first + 12; n++) {
            const row = all.children[n % 12];
            row.style.top = `${n * 30}px`;
            row.firstChild.textContent = `Part ${n}`;
            row.lastChild.onclick = () => said.textContent = `Ordered ${n}`;
        }
    })()</script>"""


async def test_read_gathers_a_virtual_list_and_a_row_is_scrolled_back_to(driver):
    await driver.show(VIRTUAL)
    page = await driver.do("read")
    assert [line.text.partition(" [")[0] for line in outline_lines(page)] == [
        "# Parts",
        *(f"Part {n}" for n in range(60)),
        "End",
    ]
    order = next(element for element in page.elements if element.row == "Part 17")
    assert "Ordered 17" in (await driver.browser.perform(Action(kind="click", element=order.id))).text


async def test_read_loads_an_endless_list_and_says_that_it_stopped(driver, monkeypatch):
    monkeypatch.setattr(virtual_lists, "MAX_SCREENS", 3)
    await driver.show("""<ul id=u></ul><script>let n = 0;
        (onscroll = () => u.innerHTML += `<li style=height:1500px>Post ${++n}`)()</script>""")
    page = await driver.do("read")
    assert "Post 3" in page.text and "stopped before the end" in render_outline(page, 2000)


def pdf(text="", password=None):
    writer, file = PdfWriter(), io.BytesIO()
    page = writer.add_blank_page(300, 300)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    content = ContentStream(None, writer)
    content.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("file", "disposition", "expected"),
    [
        (pdf("Total due <b>41.20"), "inline", "Total due <b>41.20"),
        (pdf("Total due 41.20"), "attachment", "Total due 41.20"),
        (pdf(), "inline", "may be a scan"),
        (pdf("Total", "key"), "inline", "encrypted"),
        (b"%PDF-1.4 and no more", "inline", "damaged"),
    ],
    ids=["opened", "downloaded", "scan", "encrypted", "damaged"],
)
async def test_a_pdf_comes_back_as_the_page_s_text(driver, file, disposition, expected):
    driver.routes["/bill.pdf"] = (200, {"Content-Type": "application/pdf", "Content-Disposition": disposition}, file)
    await driver.show("<a href=/bill.pdf>Bill</a>")
    page = await driver.do("click", "Bill")
    assert expected in page.text and expected in render_outline(page, 2000)
    assert len(driver.asked("/bill.pdf")) == 1


@pytest.mark.parametrize("encoding", ["application/x-www-form-urlencoded", "multipart/form-data"])
async def test_a_form_s_values_are_reported_without_passwords_secrets_or_files(driver, encoding):
    driver.routes["/save"] = "Saved"
    await driver.show(f"""<form method=post action=/save enctype={encoding}><input name=town value="Łódź & more">
        <input type=hidden name=csrf_token value=abc><input type=password name=word aria-label=Word>
        <input name=method aria-label=Note><input type=file name=cv aria-label=CV>
        <input type=hidden name=day value=Mon><input type=hidden name=day value=Tue><button>Save</button></form>""")
    await driver.do("type", "Word", "open sesame")
    await driver.do("type", "Note", "{{password}}")
    await driver.do("upload", "CV", "cv")
    (sent,) = (await driver.do("click", "Save")).effect.exchanges
    assert sent.fields == {"town": "Łódź & more", "method": "{{password}}", "cv": "cv.txt", "day": "Mon, Tue"}


async def test_json_is_flattened_and_of_a_large_body_what_changed_is_kept(driver):
    driver.routes["/save"] = "{}"
    await driver.show("""<button onclick="state.rows.unshift({id: state.rows.length, tags: ['a', true]}); save()">Add
        </button><script>const state = {rows: [...Array(99).keys()].map((id) => ({id, name: 'x'}))};
        const save = () => fetch('/save', {method: 'POST', body: JSON.stringify(state)}); save()</script>""")
    (sent,) = (await driver.do("click", "Add")).effect.exchanges
    assert sent.fields == {"rows[99].id": "99", "rows[99].tags": "a, true"}


async def test_only_a_changed_value_counts_as_stored(driver):
    page = await driver.show("""<button onclick="localStorage.setItem('a', 1)">Local</button>
        <button onclick="sessionStorage.b = 1; location.reload()">Session</button>
        <button onclick="db.transaction('s', 'readwrite').objectStore('s').put({n: 1}, 'k')">Database</button>
        <script>localStorage.loaded = Math.random(); const opening = indexedDB.open('d');
        opening.onupgradeneeded = () => opening.result.createObjectStore('s');
        opening.onsuccess = () => { window.db = opening.result; document.body.append('Ready') }</script>""")
    assert not page.effect.stored
    for name in "Local", "Session", "Database":
        while "Ready" not in driver.page.text:
            await driver.do("wait", value="0.2")
        assert [(await driver.do("click", name)).effect.stored for _ in range(2)] == [True, False], name
