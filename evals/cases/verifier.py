"""The verifier's cases: actions that worked, and actions that failed in some way.

A clock and an advert change between every pair of pages, so a changed page alone never proves an effect.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from asusual.core.page import Action, ActionEffect, Element, Expectation, HttpExchange, Item, Page, SelectOption
from asusual.evals.cases.page_builder import (
    PageBuilder,
    action_on_first_element,
    make_control,
    submit_button,
    text_field,
)

CaseRow = tuple[str, str, Page]
"""A case's name, its expected outcome, and the page after the action."""


@dataclass(frozen=True)
class VerifierCase:
    name: str
    label: str
    """The expected `Verdict.outcome`."""
    action: Action
    before: Page
    after: Page


def verifier_cases(seed: int = 0) -> list[VerifierCase]:
    builder = PageBuilder(seed)
    groups = (
        _click_cases,
        _post_cases,
        _navigation_cases,
        _select_cases,
        _typing_cases,
        _checkbox_cases,
        _edit_cases,
        _drag_and_read_cases,
    )
    return [case for group in groups for case in group(builder)]


def _expand_rows(group: str, action: Action, before: Page, rows: list[CaseRow]) -> Iterator[VerifierCase]:
    """Returns a case for each row, all with the same action on the same page."""
    return (VerifierCase(f"{group}: {name}", label, action, before, after) for name, label, after in rows)


def _effect_of_request(url: str, status: int | None, method: str = "POST", **fields: Any) -> ActionEffect:
    return ActionEffect(exchanges=[HttpExchange(method=method, url=url, status=status)], **fields)


def _click_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    button, page = make_control("button", "Specifications"), builder.page
    before = page(button)
    rows: list[CaseRow] = [
        ("text appears", "worked", page(button, lines=["Weight 2 kg"])),
        ("a menu opens", "worked", page(button, make_control("menuitem", "Metric"))),
        ("a download", "worked", page(button, effect=ActionEffect(download="sheet.pdf"))),
        ("dead button", "no_effect", page(button)),
        ("only tracking is added", "no_effect", page(button, path="/p/7?utm_source=button#")),
        ("overlay", "blocked", page(button, effect=ActionEffect(refused="covered"))),
        ("disabled", "blocked", page(button, effect=ActionEffect(refused="disabled"))),
        ("stale", "blocked", page(effect=ActionEffect(refused="stale"))),
        (
            "its data fails to load",
            "error_page",
            page(button, effect=_effect_of_request(f"{builder.host}/api/spec", 502, "GET")),
        ),
        (
            "a third party fails",
            "worked",
            page(button, lines=["2 kg"], effect=_effect_of_request("https://x.example/", 500)),
        ),
    ]
    yield from _expand_rows("click", action_on_first_element(before), before, rows)
    rows = [
        ("shown", "worked", page(button, lines=["Weight 2 kg"])),
        ("something else is shown", "wrong_effect", page(button, lines=["Join our club"])),
    ]
    yield from _expand_rows(
        "text", action_on_first_element(before, expect=Expectation(kind="text", value="weight")), before, rows
    )
    not_found = page(button, status=404)
    working: CaseRow = ("that works anyway", "worked", page(button, lines=["2 kg"], status=404))
    yield from _expand_rows("on a 404 page", action_on_first_element(not_found), not_found, [working])


def _post_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    button, page, url = submit_button("Add to bag"), builder.page, f"{builder.host}/bag"
    before, redirected = page(button), _effect_of_request(url, 302)
    mixed = ActionEffect(
        exchanges=[
            *_effect_of_request(url, 500).exchanges,
            *_effect_of_request(f"{builder.host}/v2/batch", 200).exchanges,
        ]
    )
    password = text_field("Password", input_type="password")
    rows: list[CaseRow] = [
        ("confirmed", "worked", page(button, alerts=[f"{builder.product} is in your bag"], effect=redirected)),
        ("taken in silence", "worked", page(button, effect=_effect_of_request(url, 204))),
        (
            "taken before a confirm()",
            "worked",
            page(button, effect=_effect_of_request(url, 200, dialog="See your bag?")),
        ),
        ("kept in the page alone", "worked", page(button, make_control("button", "See your bag"))),
        ("swallowed while a banner turns", "no_effect", page(button, make_control("link", "Autumn is here"))),
        (
            "thanks, with an offer to register",
            "worked",
            page(password, heading="Thank you", path="/t", effect=redirected),
        ),
        ("swallowed", "no_effect", page(button)),
        (
            "only a beacon leaves",
            "no_effect",
            page(button, effect=_effect_of_request(f"{builder.host}/analytics/collect", 204)),
        ),
        ("refused in words", "wrong_effect", page(button, alerts=["Sorry, this is out of stock"], effect=redirected)),
        ("a field is missing", "wrong_effect", page(button, alerts=["Please choose a size"])),
        (
            "refused in an alert",
            "wrong_effect",
            page(button, effect=_effect_of_request(url, 200, alert="Could not save")),
        ),
        ("refused in German", "wrong_effect", page(button, alerts=["Ein Fehler ist aufgetreten"], effect=redirected)),
        (
            "taken, then led off the site",
            "wrong_effect",
            page(button, effect=_effect_of_request(url, 303, refused="not_allowed")),
        ),
        ("500", "error_page", page(heading="Oops", status=500, effect=_effect_of_request(url, 500))),
        (
            "500 behind a hopeful page",
            "error_page",
            page(button, lines=["Bag: 1"], effect=_effect_of_request(url, 500)),
        ),
        ("no answer", "error_page", page(button, effect=_effect_of_request(url, None))),
        ("confirm()", "blocked", page(button, effect=ActionEffect(dialog="Replace your bag?"))),
        ("login wall", "blocked", page(password, heading="Log in", path="/session/new", effect=redirected)),
        ("asked to log in", "blocked", page(button, alerts=["Please log in to use your bag"])),
        (
            "only another origin hears of it",
            "no_effect",
            page(button, effect=_effect_of_request("https://x.example/", 200)),
        ),
        ("500 beside a report that went through", "error_page", page(button, effect=mixed)),
        ("too many requests", "blocked", page(button, effect=_effect_of_request(url, 429))),
    ]
    accepted = Expectation(kind="accepted")
    yield from _expand_rows("post", action_on_first_element(before, expect=accepted), before, rows)
    titled = page(button, heading="Trial and Error")
    added = page(button, heading="Trial and Error", alerts=["Added Trial and Error"], effect=redirected)
    yield from _expand_rows(
        "post", action_on_first_element(titled, expect=accepted), titled, [("an alarming title", "worked", added)]
    )
    warned = page(button, alerts=["Payment declined"])
    rows = [("the same refusal again", "wrong_effect", page(button, alerts=warned.alerts, effect=redirected))]
    yield from _expand_rows("post", action_on_first_element(warned, expect=accepted), warned, rows)


def _navigation_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    page, path = builder.page, "/all?by=low+price"
    items = [Item(title=builder.product, price=30), Item(title=builder.other_product, price=12)]
    before = page(path="/all", items=items)
    rows: list[CaseRow] = [
        ("arrives", "worked", page(path=path, items=items[::-1])),
        ("the site adds to the address", "worked", page(path="/en/all/?p=1&by=low%20price", items=items[::-1])),
        ("nothing found", "worked", page(path=path, alerts=["We could not find any products"])),
        ("an article about an error", "worked", page(path=path, heading="Why is my page not found?")),
        ("only echoed in the address", "no_effect", page(path=path, items=items)),
        ("sent to the front page", "wrong_effect", page(path="/", heading="Welcome")),
        ("404", "error_page", page(path=path, heading="Gone fishing", status=404)),
        ("404 called 200", "error_page", page(path=path, heading="Oops! Page not found")),
        ("redirect loop", "error_page", Page(url=builder.host + path, error="net::ERR_TOO_MANY_REDIRECTS")),
        ("not allowed", "blocked", page(path="/all", items=items, effect=ActionEffect(refused="not_allowed"))),
        ("CAPTCHA", "blocked", page(path=path, heading="Verify you are human")),
    ]
    url = builder.host + path
    action = Action(kind="navigate", value=url, expect=Expectation(kind="url", value=url))
    yield from _expand_rows("open", action, before, rows)
    yield from _expand_rows("open", action, page(path=path), [("already there", "worked", page(path=path))])


def _select_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    def menu(chosen: str) -> Element:
        options = [SelectOption(label=label, selected=label == chosen) for label in ("Featured", "Newest", "Oldest")]
        return make_control("combobox", "Arrange", options=options)

    before = builder.page(menu("Featured"))
    rows: list[CaseRow] = [
        ("chosen", "worked", builder.page(menu("Newest"))),
        ("springs back", "no_effect", builder.page(menu("Featured"))),
        ("another is chosen", "wrong_effect", builder.page(menu("Oldest"))),
        ("no such option", "blocked", builder.page(menu("Featured"), effect=ActionEffect(refused="no_such_option"))),
    ]
    action = action_on_first_element(before, "select", Expectation(kind="value", value="Newest"), value="Newest")
    yield from _expand_rows("select", action, before, rows)


def _typing_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    before = builder.page(text_field("Phone", value=""))
    rows: list[CaseRow] = [
        ("held", "worked", builder.page(text_field("Phone", value="5550123"))),
        ("reformatted", "worked", builder.page(text_field("Phone", value="555-0123"))),
        (
            "while another field is wanted",
            "worked",
            builder.page(text_field("Phone", value="5550123"), alerts=["Invalid name"]),
        ),
        ("wiped", "no_effect", builder.page(text_field("Phone", value=""))),
        ("cut short", "wrong_effect", builder.page(text_field("Phone", value="555"))),
        ("read-only", "blocked", builder.page(text_field("Phone", value=""), effect=ActionEffect(refused="readonly"))),
    ]
    yield from _expand_rows(
        "type", action_on_first_element(before, "type", Expectation(kind="value"), value="5550123"), before, rows
    )


def _checkbox_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    def boxes(oak: bool, ash: bool, count: int = 9) -> Page:
        return builder.page(
            make_control("checkbox", f"Oak ({count})", checked=oak), make_control("checkbox", "Ash", checked=ash)
        )

    before = boxes(False, False)
    rows: list[CaseRow] = [
        ("ticked", "worked", boxes(True, False)),
        ("ticked, with a new count", "worked", boxes(True, False, 4)),
        ("springs back", "no_effect", boxes(False, False)),
        ("its neighbour is ticked", "wrong_effect", boxes(False, True)),
    ]
    yield from _expand_rows("tick", action_on_first_element(before, "check", Expectation(kind="checked")), before, rows)


def _edit_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    def notes(text: str) -> Page:
        return builder.page(text_field("Notes", value=text, input_type="textarea"))

    before = notes("Ring twice. Leave it by the gate.")
    rows: list[CaseRow] = [
        ("replaced", "worked", notes("Ring twice. Leave it by the shed.")),
        ("springs back", "no_effect", notes("Ring twice. Leave it by the gate.")),
        ("the rest is lost", "wrong_effect", notes("shed")),
    ]
    yield from _expand_rows("edit", action_on_first_element(before, "edit", old="gate", value="shed"), before, rows)


def _drag_and_read_cases(builder: PageBuilder) -> Iterator[VerifierCase]:
    card, page = make_control("button", "Paint the hall"), builder.page
    before = page(card, lines=["To do: 1"])
    rows: list[CaseRow] = [
        ("moved", "worked", page(card, lines=["Done: 1"])),
        ("springs back", "no_effect", page(card, lines=["To do: 1"])),
        (
            "refused",
            "error_page",
            page(card, lines=["To do: 1"], effect=_effect_of_request(f"{builder.host}/move", 500)),
        ),
    ]
    yield from _expand_rows("drag", action_on_first_element(before, "drag"), before, rows)
    yield from _expand_rows(
        "read", Action(kind="read"), before, [("nothing more", "worked", page(card, lines=["To do: 1"]))]
    )
