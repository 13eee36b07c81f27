"""Actions that worked, and actions that met a fault. A clock and an advert change between every pair of pages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from asusual.core.page import Action, Effect, Element, Exchange, Expectation, Item, Option, Page
from asusual.evals.cases.scenery import Scenery, control, field, on_first, poster

Row = tuple[str, str, Page]


@dataclass(frozen=True)
class VerifierCase:
    name: str
    label: str
    """The right `Verdict.outcome`."""
    action: Action
    before: Page
    after: Page


def verifier_cases(seed: int = 0) -> list[VerifierCase]:
    scene = Scenery(seed)
    groups = (_clicks, _posts, _navigations, _choices, _typing, _ticks, _edits, _drags_and_reads)
    return [case for group in groups for case in group(scene)]


def _cases(group: str, action: Action, before: Page, rows: list[Row]) -> Iterator[VerifierCase]:
    return (VerifierCase(f"{group}: {name}", label, action, before, after) for name, label, after in rows)


def _sent(url: str, status: int | None, method: str = "POST", **fields: Any) -> Effect:
    return Effect(exchanges=[Exchange(method=method, url=url, status=status)], **fields)


def _clicks(scene: Scenery) -> Iterator[VerifierCase]:
    button, page = control("button", "Specifications"), scene.page
    before = page(button)
    rows: list[Row] = [
        ("text appears", "worked", page(button, lines=["Weight 2 kg"])),
        ("a menu opens", "worked", page(button, control("menuitem", "Metric"))),
        ("a download", "worked", page(button, effect=Effect(download="sheet.pdf"))),
        ("dead button", "no_effect", page(button)),
        ("only tracking is added", "no_effect", page(button, path="/p/7?utm_source=button#")),
        ("overlay", "blocked", page(button, effect=Effect(refused="covered"))),
        ("disabled", "blocked", page(button, effect=Effect(refused="disabled"))),
        ("stale", "blocked", page(effect=Effect(refused="stale"))),
        ("its data fails to load", "error_page", page(button, effect=_sent(f"{scene.host}/api/spec", 502, "GET"))),
        ("a third party fails", "worked", page(button, lines=["2 kg"], effect=_sent("https://x.example/", 500))),
    ]
    yield from _cases("click", on_first(before), before, rows)
    rows = [
        ("shown", "worked", page(button, lines=["Weight 2 kg"])),
        ("something else is shown", "wrong_effect", page(button, lines=["Join our club"])),
    ]
    yield from _cases("text", on_first(before, expect=Expectation(kind="text", value="weight")), before, rows)
    lost = page(button, status=404)
    working: Row = ("that works anyway", "worked", page(button, lines=["2 kg"], status=404))
    yield from _cases("on a 404 page", on_first(lost), lost, [working])


def _posts(scene: Scenery) -> Iterator[VerifierCase]:
    button, page, url = poster("Add to bag"), scene.page, f"{scene.host}/bag"
    before, taken = page(button), _sent(url, 302)
    mixed = Effect(exchanges=[*_sent(url, 500).exchanges, *_sent(f"{scene.host}/v2/batch", 200).exchanges])
    password = field("Password", input_type="password")
    rows: list[Row] = [
        ("confirmed", "worked", page(button, alerts=[f"{scene.thing} is in your bag"], effect=taken)),
        ("taken in silence", "worked", page(button, effect=_sent(url, 204))),
        ("taken before a confirm()", "worked", page(button, effect=_sent(url, 200, dialog="See your bag?"))),
        ("kept in the page alone", "worked", page(button, control("button", "See your bag"))),
        ("swallowed while a banner turns", "no_effect", page(button, control("link", "Autumn is here"))),
        ("thanks, with an offer to register", "worked", page(password, heading="Thank you", path="/t", effect=taken)),
        ("swallowed", "no_effect", page(button)),
        ("only a beacon leaves", "no_effect", page(button, effect=_sent(f"{scene.host}/analytics/collect", 204))),
        ("refused in words", "wrong_effect", page(button, alerts=["Sorry, this is out of stock"], effect=taken)),
        ("a field is missing", "wrong_effect", page(button, alerts=["Please choose a size"])),
        ("refused in an alert", "wrong_effect", page(button, effect=_sent(url, 200, alert="Could not save"))),
        ("refused in German", "wrong_effect", page(button, alerts=["Ein Fehler ist aufgetreten"], effect=taken)),
        ("taken, then led off the site", "wrong_effect", page(button, effect=_sent(url, 303, refused="not_allowed"))),
        ("500", "error_page", page(heading="Oops", status=500, effect=_sent(url, 500))),
        ("500 behind a hopeful page", "error_page", page(button, lines=["Bag: 1"], effect=_sent(url, 500))),
        ("no answer", "error_page", page(button, effect=_sent(url, None))),
        ("confirm()", "blocked", page(button, effect=Effect(dialog="Replace your bag?"))),
        ("login wall", "blocked", page(password, heading="Log in", path="/session/new", effect=taken)),
        ("asked to log in", "blocked", page(button, alerts=["Please log in to use your bag"])),
        ("only another origin hears of it", "no_effect", page(button, effect=_sent("https://x.example/", 200))),
        ("500 beside a report that went through", "error_page", page(button, effect=mixed)),
        ("too many requests", "blocked", page(button, effect=_sent(url, 429))),
    ]
    accepted = Expectation(kind="accepted")
    yield from _cases("post", on_first(before, expect=accepted), before, rows)
    titled = page(button, heading="Trial and Error")
    added = page(button, heading="Trial and Error", alerts=["Added Trial and Error"], effect=taken)
    yield from _cases("post", on_first(titled, expect=accepted), titled, [("an alarming title", "worked", added)])
    warned = page(button, alerts=["Payment declined"])
    rows = [("the same refusal again", "wrong_effect", page(button, alerts=warned.alerts, effect=taken))]
    yield from _cases("post", on_first(warned, expect=accepted), warned, rows)


def _navigations(scene: Scenery) -> Iterator[VerifierCase]:
    page, path = scene.page, "/all?by=low+price"
    items = [Item(title=scene.thing, price=30), Item(title=scene.other_thing, price=12)]
    before = page(path="/all", items=items)
    rows: list[Row] = [
        ("arrives", "worked", page(path=path, items=items[::-1])),
        ("the site adds to the address", "worked", page(path="/en/all/?p=1&by=low%20price", items=items[::-1])),
        ("nothing found", "worked", page(path=path, alerts=["We could not find any products"])),
        ("an article about an error", "worked", page(path=path, heading="Why is my page not found?")),
        ("only echoed in the address", "no_effect", page(path=path, items=items)),
        ("sent to the front page", "wrong_effect", page(path="/", heading="Welcome")),
        ("404", "error_page", page(path=path, heading="Gone fishing", status=404)),
        ("404 called 200", "error_page", page(path=path, heading="Oops! Page not found")),
        ("redirect loop", "error_page", Page(url=scene.host + path, error="net::ERR_TOO_MANY_REDIRECTS")),
        ("not allowed", "blocked", page(path="/all", items=items, effect=Effect(refused="not_allowed"))),
        ("CAPTCHA", "blocked", page(path=path, heading="Verify you are human")),
    ]
    url = scene.host + path
    action = Action(kind="navigate", value=url, expect=Expectation(kind="url", value=url))
    yield from _cases("open", action, before, rows)
    yield from _cases("open", action, page(path=path), [("already there", "worked", page(path=path))])


def _choices(scene: Scenery) -> Iterator[VerifierCase]:
    def menu(chosen: str) -> Element:
        options = [Option(label=label, selected=label == chosen) for label in ("Featured", "Newest", "Oldest")]
        return control("combobox", "Arrange", options=options)

    before = scene.page(menu("Featured"))
    rows: list[Row] = [
        ("chosen", "worked", scene.page(menu("Newest"))),
        ("springs back", "no_effect", scene.page(menu("Featured"))),
        ("another is chosen", "wrong_effect", scene.page(menu("Oldest"))),
        ("no such option", "blocked", scene.page(menu("Featured"), effect=Effect(refused="no_such_option"))),
    ]
    action = on_first(before, "select", Expectation(kind="value", value="Newest"), value="Newest")
    yield from _cases("select", action, before, rows)


def _typing(scene: Scenery) -> Iterator[VerifierCase]:
    before = scene.page(field("Phone", value=""))
    rows: list[Row] = [
        ("held", "worked", scene.page(field("Phone", value="5550123"))),
        ("reformatted", "worked", scene.page(field("Phone", value="555-0123"))),
        (
            "while another field is wanted",
            "worked",
            scene.page(field("Phone", value="5550123"), alerts=["Invalid name"]),
        ),
        ("wiped", "no_effect", scene.page(field("Phone", value=""))),
        ("cut short", "wrong_effect", scene.page(field("Phone", value="555"))),
        ("read-only", "blocked", scene.page(field("Phone", value=""), effect=Effect(refused="readonly"))),
    ]
    yield from _cases("type", on_first(before, "type", Expectation(kind="value"), value="5550123"), before, rows)


def _ticks(scene: Scenery) -> Iterator[VerifierCase]:
    def boxes(oak: bool, ash: bool, count: int = 9) -> Page:
        return scene.page(control("checkbox", f"Oak ({count})", checked=oak), control("checkbox", "Ash", checked=ash))

    before = boxes(False, False)
    rows: list[Row] = [
        ("ticked", "worked", boxes(True, False)),
        ("ticked, with a new count", "worked", boxes(True, False, 4)),
        ("springs back", "no_effect", boxes(False, False)),
        ("its neighbour is ticked", "wrong_effect", boxes(False, True)),
    ]
    yield from _cases("tick", on_first(before, "check", Expectation(kind="checked")), before, rows)


def _edits(scene: Scenery) -> Iterator[VerifierCase]:
    def notes(text: str) -> Page:
        return scene.page(field("Notes", value=text, input_type="textarea"))

    before = notes("Ring twice. Leave it by the gate.")
    rows: list[Row] = [
        ("replaced", "worked", notes("Ring twice. Leave it by the shed.")),
        ("springs back", "no_effect", notes("Ring twice. Leave it by the gate.")),
        ("the rest is lost", "wrong_effect", notes("shed")),
    ]
    yield from _cases("edit", on_first(before, "edit", old="gate", value="shed"), before, rows)


def _drags_and_reads(scene: Scenery) -> Iterator[VerifierCase]:
    card, page = control("button", "Paint the hall"), scene.page
    before = page(card, lines=["To do: 1"])
    rows: list[Row] = [
        ("moved", "worked", page(card, lines=["Done: 1"])),
        ("springs back", "no_effect", page(card, lines=["To do: 1"])),
        ("refused", "error_page", page(card, lines=["To do: 1"], effect=_sent(f"{scene.host}/move", 500))),
    ]
    yield from _cases("drag", on_first(before, "drag"), before, rows)
    yield from _cases("read", Action(kind="read"), before, [("nothing more", "worked", page(card, lines=["To do: 1"]))])
