"""A choice whose value is a site's code is folded away until the site or a model gives it a label."""

import pytest

from asusual import Agent
from asusual.core.page import Element, Page, SelectOption
from asusual.memory.habits.opaque_codes.from_page import find_code_labels

from support.command import invoke
from support.model_server import model_server
from support.pages import serve
from support.visits import results, visits

THINGS = ("lamp", "violin", "sandals", "printer")
CODE = ("wf", "4410023")
LIST = "https://wares.example/find?q=rug"


def searches(chosen="&wf=4410023", site="wares.example"):
    return [
        event
        for day, thing in enumerate(THINGS, 1)
        for event in visits(f"2025-03-{day:02}T10:00", results(thing, site=site), results(thing, chosen, site=site))
    ]


def link(name, more, **fields):
    return Element(id=1, role="link", name=name, href=LIST + more, **fields)


STARS = link("4 stars & up (31)", "&wf=4410023&trail=9", group="Customer rating")


def menu(value, hint=""):
    options = [SelectOption(label="Any", value=""), SelectOption(label="Oak", value=value)]
    return Element(id=1, role="combobox", name="Wood", hint=hint, options=options)


@pytest.mark.parametrize(
    ("url", "elements", "label"),
    [
        (LIST, [STARS, link("3 stars & up", "&wf=4410022")], "4 stars & up"),
        (LIST, [link("Oak", "&wf=4410023&via=side"), link("Ash", "&wf=7&via=side")], "Oak"),
        (LIST, [link("Oak", "&wf=4410023"), link("Oak rugs on sale", "&wf=4410023&banner=2")], "Oak"),
        (LIST, [menu("4410023", hint="wf select")], "Oak"),
        (LIST, [menu("?q=rug&wf=4410023")], "Oak"),
        (LIST, [Element(id=1, role="checkbox", input_type="checkbox", name="Oak", hint="wf 4410023")], "Oak"),
        (f"{LIST}&wf=4410023", [link("Oak", "", checked=True), link("Next", "&wf=4410023&page=2")], "Oak"),
        (f"{LIST}&wf=4410023", [link("Rugs", "", current=True), link("Newest", "&wf=4410023&sort=new")], None),
        (LIST, [link("Oak", "&wf=4410023"), link("Ash", "&wf=4410023")], None),
        (LIST, [link("Oak, newest first", "&wf=4410023&via=side")], None),
        (LIST, [link("Plain rug", "&wf=4410023", item=0), menu("4410023", hint="shop")], None),
        ("https://wares.example/help", [STARS], None),
    ],
)
def test_a_label_is_the_text_of_the_one_control_that_sets_the_code(url, elements, label):
    found = find_code_labels(Page(url=url, elements=elements), {CODE}, {CODE, ("via", "side")})
    assert [each.label for each in found] == ([label] if label else [])


def usual(agent):
    found = agent.resolve("show me a rug on wares.example, the usual way").constraints
    return [(each.key, each.value, each.hard) for each in found if each.kind != "site"]


def test_a_code_is_soft_and_folded_away_until_its_link_is_seen(agent, tmp_path):
    memory = agent.memory()
    memory.add(searches())
    assert usual(agent) == [("wf", "4410023", False)]
    assert "4410023" not in invoke("profile").output and "wf=4410023" in invoke("profile", "--codes").output
    [before] = memory.habits()
    memory._store.learn_labels(Page(url=LIST, elements=[STARS]))
    memory.add(visits("2025-04-01T10:00", results("mat"), results("mat", "&wf=4410023")))
    assert usual(agent) == [("customer rating", "4 stars & up", True)]
    assert "4 stars & up" in invoke("profile").output and memory.habits()[0].id == before.id
    memory.export(tmp_path / "all.jsonl")
    agent.memory("twin").import_file(tmp_path / "all.jsonl")
    assert [habit.value for habit in agent.memory("twin").habits()] == ["4 stars & up"]


@pytest.mark.parametrize("what", [{"site": "wares.example"}, {"matching": "4410023"}, {"matching": "stars & up"}])
def test_a_label_is_forgotten_with_its_code_or_by_its_own_words(agent, what):
    memory = agent.memory()
    memory.add(searches())
    memory._store.learn_labels(Page(url=LIST, elements=[STARS]))
    memory.forget(matching="violin")
    assert [habit.value for habit in memory.habits()] == ["4 stars & up"]
    assert memory.forget(**what).runs == 0
    assert not any(b"stars & up" in path.read_bytes() for path in memory._store.folder.rglob("*") if path.is_file())


def test_a_model_is_asked_once_for_each_site_and_the_site_has_the_last_word():
    def label(asked):
        known = {"number": 1, "label": "Top rated", "key": "Rating"} if "wares.example" in asked.user else {"number": 1}
        return {"entries": [known, {"number": 2, "label": "7"}]}

    with model_server(Codes=label, Lines={"lines": []}) as server, Agent(**server.settings) as agent:
        memory = agent.memory()
        report = memory.add([*searches("&wf=4410023&zk=7"), *searches(site="other.example")])
        memory.add(visits("2025-04-01T10:00", results("mat")))
        assert (report.model_cost.items["codes"], len(server.asked("Codes"))) == (3, 2)
        assert [(it.key, it.value) for it in memory.habits() if not it.opaque] == [("rating", "Top rated")]
        memory._store.learn_labels(Page(url=LIST, elements=[STARS]))
        assert [it.value for it in memory.habits() if not it.opaque] == ["4 stars & up"]


def test_a_run_takes_the_label_from_the_page_that_it_works_on(agent):
    def listing(hit):
        thing = hit.query.get("q", "")
        rows = "".join(f"<li><h3><a href=/p/{n}>Plain {thing} {n}</a></h3><p>${n}9.00</p></li>" for n in range(1, 5))
        options = "".join(
            f"<option value='{value}'{' selected' * (hit.query.get('wf') == value)}>{name}"
            for value, name in (("", "Any"), ("4410023", "Oak"))
        )
        form = f"<form><input type=search name=q value='{thing}'><label>Wood <select name=wf>{options}</select></label>"
        return f"<title>{thing} | Wares</title>{form}</form><main><ul>{rows}</ul></main>"

    with serve({"/": listing, "/find": listing}) as site:
        host = site.url.removeprefix("http://")
        events = searches(site=host)
        agent.memory().add(it.model_copy(update={"url": it.url.replace("https:", "http:")}) for it in events)
        assert agent.run(f"show me rugs on {host}").status == "done"
    assert [(habit.key, habit.value, habit.opaque) for habit in agent.memory().habits()] == [("wood", "Oak", False)]


def test_a_label_of_symbols_and_a_count_is_no_error():
    link = Element(id=1, role="link", name="(★★★★) 12", href=f"{LIST}&wf=4410023")
    labels = find_code_labels(Page(url=LIST, elements=[link]), {CODE}, {CODE})
    assert [label.label for label in labels] == ["(★★★★)"]
