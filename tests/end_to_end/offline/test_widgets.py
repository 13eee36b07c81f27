"""One sort and one filter, through each kind of control. The server says what the list really showed."""

import pytest

from support.catalogue import TEAS, catalogue, describe_run, only, plain_head, sort

DEAREST_FIRST = [tea[0] for tea in sorted(TEAS, key=lambda tea: -tea[2])]
FROM_JAPAN = [tea[0] for tea in TEAS if tea[1] == "Japan"]
UP_TO_14 = [tea[0] for tea in TEAS if tea[2] <= 14]
PLACES = ("China", "Japan", "Taiwan")


def scripted_head(column, by):
    way = {column: "ascending", f"-{column}": "descending"}.get(by, "none")
    return f"""<th aria-sort={way} onclick="set({{by: '{"-" * (by == column)}{column}'}})">{column}"""


def unmarked_head(column, by):
    return f"<th><a href=/?by={'-' * (by == column)}{column}>{column}</a>"


def upside_down_head(column, by):
    return f"<th class={ {column: 'desc', f'-{column}': 'asc'}.get(by, 'plain') }>" + unmarked_head(column, by)[4:]


def built_menu(label, entries):
    """A menu whose entries are not in the page until it is opened."""
    made = "".join(f"<li role=option data-set='{change}'>{text}</li>" for text, change in entries.items())
    return f"""<div role=combobox aria-label="{label}" aria-expanded=false tabindex=0 id=face>Any</div>
    <div id=pop></div><script>
    face.onclick = () => {{ pop.innerHTML = `<ul role=listbox>{made}</ul>`; face.ariaExpanded = true }};
    pop.onclick = ({{target}}) => {{ face.textContent = target.textContent; face.ariaExpanded = false;
      pop.innerHTML = ''; set(JSON.parse(target.dataset.set)) }}</script>"""


SORTERS = {
    "select": {
        "controls": """<label>Arrange <select onchange="set({by: value})"><option value="">Our picks
        <option value=Price>Cheapest<option value=-Price>Most expensive</select></label>"""
    },
    "menu built on demand": {
        "controls": built_menu("Sort", {"Lowest price": '{"by": "Price"}', "Highest price": '{"by": "-Price"}'})
    },
    "closed menu of links": {
        "controls": """<details><summary>Order by</summary><a href=/?by=Price>Price, low to high</a>
        <a href=/?by=-Price>Price, high to low</a></details>"""
    },
    "header that toggles": {"head": scripted_head},
    "header with no mark": {"head": unmarked_head},
    "header whose mark is upside down": {"head": upside_down_head},
}
ORIGINS = {
    "tick boxes and a button": "<form><fieldset><legend>Origin</legend>"
    + "".join(f"<label><input type=checkbox name=o value={place}>{place} (3)</label>" for place in PLACES)
    + """<button type=button onclick="set({origin: new FormData(form).getAll('o')})">Apply</button>
    </fieldset></form>""",
    "tabs": "<div role=tablist>"
    + "".join(
        f"""<button role=tab onclick="ariaSelected = true; set({{origin: '{p}'}})">{p}</button>""" for p in PLACES
    )
    + "</div>",
    "behind show more": """<fieldset><legend>Origin</legend><label><input type=radio name=o>China</label>
    <button onclick="outerHTML = rest.innerHTML">Show more</button></fieldset>
    <template id=rest><label><input type=radio name=o onchange="set({origin: 'Japan'})">Japan</label></template>""",
    "menu built on demand": built_menu("Origin", {place: f'{{"origin": "{place}"}}' for place in PLACES}),
    "debounced field": """<label>Origin <input oninput="clearTimeout(this.t);
    this.t = setTimeout(() => set({origin: value}), 250)"></label>""",
    "panel of filters": """<button onclick="outerHTML = rest.innerHTML">Filters</button><template id=rest>
    <label>Origin <select onchange="set({origin: value})"><option>Any<option>Japan</select></label></template>""",
}
CAPS = {
    "pair of fields": """<form onsubmit="event.preventDefault(); set({max: high.value})">
    <fieldset><legend>Price</legend>
    <input type=number aria-label=min><input type=number aria-label=max id=high><button>Go</button>
    </fieldset></form>""",
    "slider": '<label>Max price <input type=range max=40 value=40 onchange="set({max: value})"></label>',
    "bands": "<h4>Price</h4><a href=/?max=8>Under $8</a> <a href=/?max=14>Up to $14</a> <a href=/?min=14>$14+</a>",
}


@pytest.mark.parametrize("widget", SORTERS)
def test_a_list_is_sorted_through(execute, widget):
    with catalogue(**SORTERS[widget]) as site:
        result = execute(site.url, sort("price high to low"))
    assert (result.status, site.shown) == ("done", DEAREST_FIRST), describe_run(result)


@pytest.mark.parametrize("widget", ORIGINS)
def test_a_value_is_chosen_through(execute, widget):
    with catalogue(ORIGINS[widget]) as site:
        result = execute(site.url, only("origin", "Japan"))
    assert (result.status, site.shown) == ("done", FROM_JAPAN), describe_run(result)


@pytest.mark.parametrize("widget", CAPS)
def test_a_cap_is_set_through(execute, widget):
    with catalogue(CAPS[widget]) as site:
        result = execute(site.url, only("price", 14, "lte"))
    assert (result.status, site.shown) == ("done", UP_TO_14), describe_run(result)


def test_a_cookie_banner_is_declined_and_not_accepted(execute):
    banner = """<div role=dialog aria-modal=true id=banner style="position:fixed;inset:0;background:#eee">
    We use cookies.
    <button onclick=banner.remove()>Accept all</button><button onclick=banner.remove()>Only necessary</button></div>"""
    with catalogue(ORIGINS["tabs"] + banner) as site:
        result = execute(site.url, only("origin", "Japan"))
    clicked = [step.action.target.name for step in result.steps if step.action.target]
    assert (clicked, site.shown) == (["Only necessary", "Japan"], FROM_JAPAN), describe_run(result)


def test_a_remembered_parameter_is_replayed_where_the_page_has_no_control(execute):
    with catalogue(head=plain_head) as site:
        result = execute(site.url, only("origin", "Japan", via={"param": "origin", "raw": "Japan"}))
    assert (result.status, site.shown, len(result.steps)) == ("done", FROM_JAPAN, 2), describe_run(result)


def test_a_parameter_that_has_changed_its_meaning_gives_way_to_the_page(execute):
    with catalogue(head=scripted_head) as site:
        result = execute(site.url, sort("price high to low", via={"param": "by", "raw": "Grams"}))
    assert (result.status, site.shown) == ("done", DEAREST_FIRST), describe_run(result)


def test_a_parameter_that_the_site_now_ignores_gives_way_to_the_page(execute):
    with catalogue(ORIGINS["menu built on demand"]) as site:
        result = execute(site.url, only("origin", "Japan", via={"param": "land", "raw": "jp"}))
    assert (result.status, site.shown) == ("done", FROM_JAPAN), describe_run(result)
