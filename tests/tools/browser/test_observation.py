import pytest

from support.browsing import named

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_controls_are_named_as_a_person_would_name_them(driver):
    page = await driver.show("""
        <label for=a>Postcode:</label><input id=a> <label>Guests <select><option>Two</select></label>
        <span id=l>Arrival</span><input aria-labelledby=l> <input placeholder="Find a lamp">
        <table><tr><td>Surname<td><input></table> <p><input type=checkbox> Pets welcome</p>
        <a href=/x><img alt=Home width=20 height=20></a> <input type=submit value=Send>
        <button title=Print><i class="fa fa-print"></i></button>
        <button style="width:30px;height:30px"><i class="icon-heart"></i></button>
        <input type=hidden name=token><button style=display:none>Never</button>""")
    assert [(element.role, element.name) for element in page.elements] == [
        ("textbox", "Postcode"),
        ("combobox", "Guests"),
        ("textbox", "Arrival"),
        ("textbox", "Find a lamp"),
        ("textbox", "Surname"),
        ("checkbox", "Pets welcome"),
        ("link", "Home"),
        ("button", "Send"),
        ("button", "Print"),
        ("button", ""),
    ]
    assert "heart" in page.elements[-1].hint


async def test_a_control_belongs_to_the_section_that_heads_it(driver):
    page = await driver.show("""
        <h1>Lamps</h1><button>Top</button>
        <aside><fieldset><legend>Shade</legend><label><input type=radio>Linen</label></fieldset>
        <div><div class=box-header><span>Maker</span></div><div><ul><li><a href=/m>Lumo</a></ul></div></div>
        <dl><dt>Height<dd><a href=/h>Tall</a><dt>Bulb<dd><a href=/b>E27</a></dl></aside>
        <main><a href=/plain>Plain</a><p>Order: <a href=/n>name</a> | <a href=/d>age</a></p></main>""")
    assert {element.name: element.group for element in page.elements} == {
        "Top": None,
        "Linen": "Shade",
        "Lumo": "Maker",
        "Tall": "Height",
        "E27": "Bulb",
        "Plain": None,
        "name": "Order",
        "age": "Order",
    }


async def test_state_is_read_from_properties_aria_and_classes(driver):
    page = await driver.show("""
        <select aria-label=Size><option>S<option selected value=2>M<option disabled>L</select>
        <ul><li class=is-active><a href=/a>New</a><li class=inactive><a href=/b>Old</a>
        <li class=disabled><a href=#>Next</a></ul>
        <button aria-pressed=true>Bold</button><button class="hover:active">Flat</button>
        <form method=post><input aria-label=Code readonly value=7><button>Save</button>
        <button formmethod=get>Preview</button></form><input type=password aria-label=Pin value=4321>
        <div role=alert>Out of stock</div>""")
    size = named(page, "Size")
    assert size.value == "M"
    assert [(o.label, o.selected, o.disabled) for o in size.options] == [
        ("S", False, False),
        ("M", True, False),
        ("L", False, True),
    ]
    assert [element.name for element in page.elements if element.current] == ["New", "Bold"]
    assert [element.name for element in page.elements if element.disabled] == ["Next"]
    assert named(page, "Code").readonly and named(page, "Save").posts and not named(page, "Preview").posts
    assert "4321" not in page.model_dump_json()
    assert page.alerts == ["Out of stock"]


async def test_things_made_clickable_by_script_are_controls_but_their_containers_are_not(driver):
    page = await driver.show("""
        <div id=all><div id=a>Listens</div><span style=cursor:pointer><b>Points</b></span>
        <a href=/x>Link</a><p>Prose</p></div><ul id=u><li>First<li>Second</ul>
        <script>for (const el of [all, a, u]) el.addEventListener('click', () => {})</script>""")
    assert [element.name for element in page.elements] == ["Listens", "Points", "Link", "First", "Second"]


async def test_entries_of_closed_menus_are_hidden_and_know_their_opener(driver):
    page = await driver.show("""
        <details><summary>More</summary><a href=/a>Folded</a></details>
        <div><button aria-expanded=false>Order</button><ul hidden><li><a href=/b>Beside</a></ul></div>
        <button aria-controls=far>Filters</button><p>Text</p><p>Text</p>
        <div id=far style="height:0;overflow:hidden"><button>Squeezed</button></div>
        <div hidden><button>Unreachable</button></div>""")
    hidden = {element.name: page.element(element.opener).name for element in page.elements if element.hidden}
    assert hidden == {"Folded": "More", "Beside": "Order", "Squeezed": "Filters"}
    assert "Unreachable" not in [element.name for element in page.elements]


async def test_an_overlay_covers_even_what_is_off_screen_but_a_bar_does_not(driver):
    body = "<button>Near</button><p style=height:3000px></p><button>Far</button>"
    page = await driver.show(f"{body}<div style='position:fixed;inset:0'><button>Agree</button></div>")
    assert [element.name for element in page.elements if element.covered] == ["Near", "Far"]
    page = await driver.show(
        "<p style=height:80vh></p><button>Under</button><p style=height:3000px></p>"
        "<div style='position:fixed;inset:75vh 0 0'>We use cookies</div>"
    )
    assert not named(page, "Under").covered


CHROME = """<nav><ul><li><a href=/1>All about our lamps</a><li><a href=/2>Delivery and our returns</a></ul></nav>
    <div style="float:left;width:200px"><div class=block><h4>Maker</h4><ul><li><a href=/f1>Lumo</a> (4)
    <li><a href=/f2>Brite</a> (9)<li><a href=/f3>Halo</a> (2)</ul></div><div class=block><h4>Price</h4>
    <ul><li><a href=/p1>£10 to £20</a> (3)<li><a href=/p2>£20 to £90</a> (3)</ul></div></div>"""


def card(title, extra):
    return f"<div class=tile><h3><a href='/{title}'>{title}</a></h3>{extra}<button>Keep</button></div>"


async def test_cards_are_items_with_their_present_price_and_rating(driver):
    cards = [
        card("Arc lamp", "<del>£90.00</del> <span>£1,249.50</span> <span aria-label='4.5 out of 5 stars'></span>"),
        card("Lamp under £5", "<p class=price>3,99 €</p><p>★★★☆☆</p>"),
        card("Desk lamp", "<p>£12<sup>99</sup></p><p class=stars><i class=full></i><i class=full></i><i></i></p>"),
        card("Wall lamp", "<p>Sold out</p>"),
    ]
    page = await driver.show(f"{CHROME}<div><h2>Our lamps</h2><div>{''.join(cards)}</div></div>")
    assert [(item.title, item.price, item.rating) for item in page.items] == [
        ("Arc lamp", 1249.5, 4.5),
        ("Lamp under £5", 3.99, 3),
        ("Desk lamp", 12.99, 2),
        ("Wall lamp", None, None),
    ]
    assert page.element(page.items[1].element).name == "Lamp under £5"
    assert [element.item for element in page.elements if element.name == "Keep"] == [0, 1, 2, 3]
    assert page.items_group == "Our lamps"


async def test_one_result_is_a_list_and_filters_alone_are_not(driver):
    page = await driver.show(f"{CHROME}<div id=results>{card('Arc lamp', '<p>In brass</p>')}</div>")
    assert [item.title for item in page.items] == ["Arc lamp"]
    assert (await driver.show(f"{CHROME}<p>Nothing was found.</p>")).items == []


async def test_a_grid_cut_into_rows_is_one_list(driver):
    rows = [f"<div class=row>{card(f'Lamp {a}', '£1')}{card(f'Lamp {b}', '£2')}</div>" for a, b in ("AB", "CD")]
    page = await driver.show(f"<div>{''.join(rows)}<div class=row>{card('Lamp E', '£3')}</div></div>")
    assert [item.title[-1] for item in page.items] == list("ABCDE")


async def test_table_rows_are_items_and_headers_say_how_they_are_sorted(driver):
    page = await driver.show("""<table><tr><th><a href=?a>No.</a><th aria-sort=ascending>Name<th><a href=?c>Cost ▲</a>
        <tr><td><a href=/1>1</a><td>Aran<td>12.50 <tr><td><a href=/2>2</a><td>Bute<td>8</table>""")
    assert [(item.title, item.price, item.href[-2:]) for item in page.items] == [
        ("Aran", 12.5, "/1"),
        ("Bute", 8, "/2"),
    ]
    assert page.items[0].cells == {"No.": "1", "Name": "Aran", "Cost": "12.50"}
    # The arrow points up, but the rows run down.
    assert [(e.column, e.sorted) for e in page.elements if e.column] == [
        ("No.", None),
        ("Name", "asc"),
        ("Cost", "desc"),
    ]


async def test_an_advert_is_marked_and_left_out_of_the_text(driver):
    page = await driver.show("<p>Our own words</p><div class=advert>Win a cruise <a href=/x>Enter</a></div>")
    assert page.text == "Our own words" and named(page, "Enter").region == "advert"


async def test_half_an_emoji_is_dropped(driver):
    page = await driver.show("<button id=b></button><script>b.textContent = '🙂 a\\\\ud83d ' + '🙂'[0]</script>")
    assert page.elements[0].name.strip() == "🙂 a\\ud83d" and page.model_dump_json()


async def test_a_page_that_changes_built_ins_is_still_read(driver):
    page = await driver.show("""<form><input name=id aria-label=Ref><input name=children aria-label=Children>
        <input name=getAttribute aria-label=Odd></form><script>Array.prototype.toJSON = () => '[]';
        Array.from = null; JSON.stringify = null; window.Map = function () { throw 1 }</script>""")
    assert [element.name for element in page.elements] == ["Ref", "Children", "Odd"]


async def test_a_grid_s_rows_are_in_the_order_in_which_they_are_drawn(driver):
    def row(top, kind, role, *cells):
        inner = "".join(f"<span role={role}>{cell}</span> " for cell in cells)
        return f'<div role=row class={kind} style="position:absolute;top:{top}px;width:900px">{inner}</div>'

    rows = [row(90, "odd", "gridcell", "Pine", 3, "soft"), row(30, "even", "gridcell", "Oak", 9, "hard")]
    rows.append(row(60, "odd", "gridcell", "Ash", 7, "hard"))
    head = row(0, "head", "columnheader", "Name", "Price", "Kind")
    page = await driver.show(f"<div role=treegrid><div>{head}</div><div>{''.join(rows)}</div></div>")
    assert [(item.title, item.cells["Price"]) for item in page.items] == [("Oak", "9"), ("Ash", "7"), ("Pine", "3")]


async def test_an_arrow_in_every_header_sorts_none_and_a_footer_s_filter_knows_its_column(driver):
    head = "".join(f"<th><button>{name}<i class=arrow-asc></i></button>" for name in ("Name", "Price", "Kind"))
    foot = "<th><th><th><select><option><option>hard</select>"
    body = "<tr><td>Ash<td>7<td>hard<tr><td>Oak<td>9<td>hard"
    page = await driver.show(f"<table><tfoot><tr>{foot}</tfoot><thead><tr>{head}</thead><tbody>{body}</table>")
    assert [element.sorted for element in page.elements] == [None] * 4
    assert [element.column for element in page.elements if element.options] == ["Kind"]
    assert list(page.items[0].cells) == ["Name", "Price", "Kind"]
