import pytest

from asusual.core.page import Action
from asusual.core.web.locating import find_again
from asusual.core.web.outline import outline_lines, render_outline

from support.browsing import named

pytestmark = pytest.mark.asyncio(loop_scope="session")

# Every click is handled on the document, and draws the whole list again.
JOBS = """<style>.job {display: flex; gap: 9px; cursor: pointer} .pin {cursor: pointer}</style>
    <nav><a href=/all>All jobs</a></nav><h1>Jobs</h1><div id=list></div><p id=said></p><script>
    const jobs = [{name: 'Oil the gate', late: true}, {name: 'Sweep the yard'}, {name: 'Mend the roof'}];
    const draw = () => list.innerHTML = jobs.map((job, n) => `<div class="job ${job.late ? 'delayed' : ''}" data-n=${n}>
        <span class="pin ${job.pin ? 'pinned' : ''}">${job.pin ? '★' : '☆'}</span><span>${job.name}</span>
        <span>${job.pin ? 'Soon' : 'Later'}</span><button>Drop</button></div>`).join('');
    document.addEventListener('click', ({target}) => {
        const job = jobs[target.closest('.job').dataset.n];
        if (target.matches('.pin')) job.pin = !job.pin;
        else if (target.matches('button')) jobs.splice(jobs.indexOf(job), 1);
        else said.textContent = `Opened ${job.name}`;
        draw();
    });
    draw()</script>"""


def texts(page):
    return [line.text for line in outline_lines(page)]


def on(page, name, row):
    element = next(each for each in page.elements if (each.name, each.row) == (name, row))
    return Action(kind="click", element=element.id, target=element.target, row=element.row)


async def test_a_row_is_one_line_with_its_controls_and_their_state(driver):
    page = await driver.show(JOBS)
    assert texts(page)[:4] == [
        "[1] All jobs",
        "# Jobs",
        "[2] (delayed) [3] ☆ <pin> (off) | Oil the gate | Later | [4] Drop",
        "[5] [6] ☆ <pin> (off) | Sweep the yard | Later | [7] Drop",
    ]
    assert [(line.region, line.controls) for line in outline_lines(page)[:3]] == [
        ("nav", (1,)),
        (None, ()),
        (None, (2, 3, 4)),
    ]
    page = await driver.browser.perform(Action(kind="check", element=6))
    assert "(on) | Sweep the yard | Soon" in texts(page)[3]
    page = await driver.browser.perform(on(page, "Mend the roof", "Mend the roof"))
    assert "Opened Mend the roof" in page.text


async def test_a_control_is_found_by_its_row_after_the_list_is_drawn_anew(driver):
    first = await driver.show(JOBS)
    pin, drop = on(first, "☆", "Sweep the yard"), on(first, "Drop", "Sweep the yard")
    page = await driver.browser.perform(pin)
    page = await driver.browser.perform(find_again(drop, page, first))
    assert "Sweep" not in page.text and "Oil" in page.text and "Mend" in page.text
    assert find_again(drop, page, first) is None and find_again(drop, page) is None


async def test_a_redrawing_between_observing_and_acting_does_not_lose_the_row(driver):
    page = await driver.show(f"{JOBS}<script>onmousemove = () => {{ onmousemove = null; draw() }}</script>")
    page = await driver.browser.perform(on(page, "Drop", "Mend the roof"))
    assert page.effect.refused is None and "Mend" not in page.text and "Sweep" in page.text


async def test_tables_forms_menus_and_frames_are_in_reading_order(driver):
    page = await driver.show("""<table><tr><th>Wood<th>Note<th>Boards
        <tr><td>Ash<td><td><input type=number value=2></table>
        <p><label>Finish <select><option>Oil<option selected>Wax</select></label>
        <p><input type=checkbox id=c><label for=c>Deliver</label></p>
        <iframe srcdoc="<p>Inside</p>"></iframe>
        <div><button aria-expanded=false>More</button><ul hidden><li><a href=/copy>Copy</a></ul></div>
        <p>Was <del>£9</del>, see [7] and <a href=/map><img width=9 height=9></a></p>
        <textarea aria-label=Notes>One\n\nTwo</textarea>""")
    assert texts(page) == [
        "Wood | Note | Boards",
        'Ash | | [1] number Ash = "2"',
        '[2] select Finish = "Wax" {options: Oil / Wax}',
        "[3] checkbox Deliver (unticked)",
        "Inside",
        "[4] More (collapsed) {closed menu: [5] Copy}",
        "Was ~~£9~~ , see (7) and [6] </map>",
        "[7] textarea Notes = the 8 characters below",
        "> One",
        ">",
        "> Two",
    ]


@pytest.mark.parametrize(
    "dialog",
    [
        "<dialog id=d>{}</dialog><script>d.showModal()</script>",
        "<div style='position:fixed;inset:0'></div><div style='position:fixed;inset:30%'>{}</div>",
    ],
)
async def test_a_dialog_comes_first_and_what_it_covers_is_left_out(driver, dialog):
    page = await driver.show("<p>Ledger</p><button>Add</button>" + dialog.format("<h2>Sure?</h2><button>Yes</button>"))
    assert [(line.text, line.region, line.covered) for line in outline_lines(page)] == [
        ("## Sure?", "dialog", False),
        ("[2] Yes", "dialog", False),
        ("Ledger", None, True),
        ("[1] Add", None, True),
    ]
    assert named(page, "Yes").row == "Sure?"
    shown = render_outline(page, 2000)
    assert "Ledger" not in shown and "A dialog is open" in shown
    assert "Ledger" in render_outline(page, 2000, find="ledger")


async def test_an_entry_of_a_plain_drop_down_is_clicked_in_one_step(driver):
    await driver.show("""<div><button onclick="m.hidden = false">Actions</button><div id=m class=menu hidden
        style=position:absolute><button onclick="this.textContent = 'Renewed'">Renew</button></div></div>""")
    assert "Renewed" in (await driver.do("click", "Renew")).text


async def test_a_row_s_buttons_that_show_only_under_the_mouse_can_be_clicked(driver):
    page = await driver.show("""<style>li .tools {display: none} li:hover .tools {display: inline}</style><ul>
        <li>Oil the gate <span class=tools><button>Drop</button></span>
        <li>Sweep the yard <span class=tools><button onclick="this.closest('li').remove()">Drop</button></span></ul>""")
    assert texts(page) == ["Oil the gate [1] Drop", "Sweep the yard [2] Drop"]
    assert (await driver.browser.perform(on(page, "Drop", "Sweep the yard"))).text == "Oil the gate"


async def test_a_card_shows_its_drawn_rating_and_its_link_once_and_a_tree_keeps_its_rows(driver):
    page = await driver.show("""<article><a href=/arc><img alt=Arc width=50 height=50></a><h3><a href=/arc>Arc</a></h3>
        <p class=stars><i class=full></i><i class=full></i><i></i></p></article>
        <ul><li><p><a href=/h>Home</a> 30</p><ul><li><a href=/g>Gas</a> 10<li><a href=/r>Rent</a> 20</ul></ul>""")
    assert texts(page) == ["### [2] Arc | (rated 2 of 5)", "[3] Home 30", "[4] Gas 10", "[5] Rent 20"]


async def test_every_link_of_a_very_long_list_is_there_with_its_own_state(driver):
    marks = {250: "class=active", 260: "hidden"}
    rows = "".join(f"<li {marks.get(n, '')}><a href=#/{n}>Entry {n}</a>" for n in range(300))
    page = await driver.show(f"<ul>{rows}</ul>")
    assert [text.partition("] ")[2] for text in texts(page)] == [
        f"Entry {n}{' (current)' * (n == 250)}" for n in range(300) if n != 260
    ]
    assert (await driver.do("click", "Entry 280")).url.endswith("#/280")
