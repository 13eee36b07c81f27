"""Where a run may go, and where its secrets may."""

import logging

import pytest

from asusual.core.page import Item, Page
from asusual.core.settings import load_settings
from asusual.tools.browser.chromium.discovery import find_chromium
from asusual.tools.browser.network.allowlist import UrlAllowlist, is_public_host
from asusual.tools.browser.secrets import Secrets
from asusual.tools.browser.session import BrowserOptions, open_browser

from support.browsing import Driver, named
from support.pages import serve

in_stage = pytest.mark.asyncio(loop_scope="session")


@pytest.mark.parametrize(
    "host",
    "localhost a.localhost 127.0.0.1 127.1 2130706433 0x7f.1 10.1.2.3 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 "  # noqa: SIM905
    "[::1] [fe80::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] router nas.local db.internal LOCALHOST.".split(),
)
def test_private_hosts_are_known_in_any_spelling(host):
    assert not is_public_host(host)


async def test_with_no_list_the_public_web_and_known_sites_are_allowed():
    async def resolve(host):
        return {"shop.example": ["93.184.216.34"], "inner.example": ["93.184.216.34", "10.0.0.8"]}[host]

    allowed = UrlAllowlist(None, ["wiki.lan:8080"], resolve)
    for url in ("https://shop.example/a", "http://wiki.lan:8080/"):
        assert await allowed.find_refusal(url) is None
    for url in ("https://inner.example/", "http://wiki.lan:9/", "file:///notes.txt", "javascript:1", "data:,a", ""):
        assert await allowed.find_refusal(url), url


@in_stage
async def test_no_way_of_leaving_reaches_a_site_that_is_not_allowed(driver):
    out = f"{driver.other}/out"
    driver.routes.update({"/hop": (302, {"Location": out}, ""), "/out": "outside"})
    start = await driver.show(f"""<a href={out}>Link</a> <a href=/hop>Hop</a> <a href={out} target=_blank>Tab</a>
        <button onclick="window.open('/hop')">Pop</button><button onclick="location = '{out}'">Script</button>
        <form method=post action={out}><button>Form</button></form><img src={driver.other}/picture>""")
    assert driver.asked("/picture")
    for name in ("Link", "Hop", "Tab", "Pop", "Script", "Form"):
        page = await driver.do("click", name)
        assert (page.effect.refused, page.url, page.effect.new_tab) == ("not_allowed", start.url, False), name
    for url in (out, (driver.folder / "cv.txt").as_uri(), f"view-source:{driver.url}/out", "chrome://version"):
        assert (await driver.go(url)).effect.refused == "not_allowed", url
    assert not driver.asked("/out")


async def test_with_no_list_a_private_site_is_reached_only_if_known():
    settings = load_settings(chromium_args=["--host-resolver-rules=MAP shop.example 127.0.0.1, MAP *.* ~NOTFOUND"])
    with serve({"/": "private"}) as known, serve({"/": "private"}) as unknown:
        home, port = known.url.replace("127.0.0.1", "localhost"), unknown.url.rpartition(":")[2]
        async with await open_browser(settings, BrowserOptions(known_sites=[home])) as browser:
            driver = Driver(browser)
            assert (await driver.go(home)).text == "private"
            assert (await driver.go(f"http://localhost:{port}")).effect.refused == "not_allowed"
            assert not unknown.hits
            page = await driver.go(f"http://shop.example:{port}")
            assert page.effect.refused == "not_allowed" and "private" not in page.text


@in_stage
async def test_a_secret_is_typed_on_its_own_site_only_and_never_shown(driver, caplog):
    caplog.set_level(logging.DEBUG)
    driver.routes.update({"/in": lambda hit: f"<h1>Hello {hit.query['p']}</h1>", "/frame": "<input aria-label=Theirs>"})
    await driver.show(
        f"<form action=/in><input name=p aria-label=Ours></form><iframe src={driver.other}/frame></iframe>"
    )
    page = await driver.do("type", "Theirs", "{{password}}")
    assert page.effect.refused == "not_allowed" and named(page, "Theirs").value == ""
    assert named(await driver.do("type", "Ours", "{{password}}"), "Ours").value == "{{password}}"
    page = await driver.do("press", "Ours", "Enter")
    assert driver.asked("/in")[0].query == {"p": "tr0ub4dor &3"}
    assert page.heading == "Hello {{password}}"
    assert "tr0ub4dor" not in page.model_dump_json() + caplog.text


def vpn(pool, **others):
    """Gives each name the next address of its pool, but for the hosts named."""
    given = {}

    async def resolve(host):
        return [others.get(host.partition(".")[0]) or given.setdefault(host, pool.format(len(given) + 2))]

    return UrlAllowlist(None, (), resolve)


@pytest.mark.parametrize("pool", ["198.19.0.{}", "100.64.1.{}", "10.77.{}.1", "fc00::{}", "192.168.9.{}", "10.9.9.9"])
async def test_a_vpn_that_makes_up_private_addresses_opens_the_public_web_and_nothing_else(pool):
    allowed = vpn(pool, router="192.168.1.1", office="10.9.9.10", me="127.0.0.1")
    assert await allowed.find_refusal("https://shop.example/") is None
    assert allowed.refusal_by_connection("https://shop.example/", pool.format(2), 443) is None
    assert allowed.refusal_by_connection("https://shop.example/", "192.168.1.1", 443)
    literal = f"[{pool.format(2)}]" if ":" in pool else pool.format(2)
    for host in ("router.example", "office.example", "me.example", "nas.lan", literal):
        assert "not on the public web" in await allowed.find_refusal(f"http://{host}/"), host


@pytest.mark.parametrize("others", ["93.184.216.{}", "127.0.0.{}", "0.0.0.0"], ids=["public", "loopback", "blocked"])
async def test_without_such_a_vpn_a_name_with_a_private_address_is_refused(others):
    allowed = vpn(others, inner="10.0.0.8", me="127.0.0.3", nowhere="0.0.0.0")
    for host in ("inner.example", "me.example", "nowhere.example"):
        assert await allowed.find_refusal(f"http://{host}/"), host


async def test_a_proxy_from_the_systems_settings_is_not_taken_for_a_private_site(tmp_path, settings, monkeypatch):
    monkeypatch.setattr("asusual.tools.browser.session.getproxies_environment", dict)
    with serve({"/": "public"}) as proxy, serve({"/": "private"}) as private:
        # Chromium knows of the proxy, and nothing in our settings does.
        program = tmp_path / "browser"
        program.write_text(f'#!/bin/sh\nexec {find_chromium(settings)} --proxy-server={proxy.url} "$@"\n')
        program.chmod(0o755)
        async with await open_browser(load_settings(chromium=program)) as browser:
            page = await Driver(browser).go("http://shop.example/")
            assert (page.effect.refused, page.text) == (None, "public")
            assert (await Driver(browser).go(private.url)).effect.refused == "not_allowed" and not private.hits


@in_stage
@pytest.mark.parametrize(
    ("kind", "field"),
    [
        ("edit", "<textarea id=note aria-label=Note>Key: </textarea>"),
        ("edit", "<input id=note type=email aria-label=Note value=ann@>"),
        ("edit", "<div id=note contenteditable aria-label=Note>Key:</div>"),
        ("type", "<select id=note aria-label=Note><option>None<option>tr0ub4dor &amp;3</select>"),
    ],
)
async def test_a_field_that_is_given_a_secret_is_drawn_as_dots(driver, kind, field):
    await driver.show(
        f"{field}<button onclick='document.title = getComputedStyle(note).webkitTextSecurity'>Go</button>"
    )
    assert (await driver.do(kind, "Note", "{{password}}")).effect.refused is None
    assert (await driver.do("click", "Go")).title == "disc"


def test_a_secret_is_masked_in_a_table_whatever_its_column_is_called():
    item = Item(title="Ann", cells={"role": "hunter22", "hunter22": "yes"})
    page = Secrets({"shop.example": {"key": "hunter22"}}).mask(Page(url="https://shop.example/", items=[item]))
    assert page.items[0].cells == {"role": "{{key}}", "{{key}}": "yes"}


@in_stage
async def test_a_local_url_without_a_scheme_is_opened_over_http(driver):
    driver.routes["/bare"] = "<h1>Here</h1>"
    assert (await driver.go(driver.url.removeprefix("http://") + "/bare")).heading == "Here"
