import asyncio

from asusual.tools.browser.storage import load_session_cookies
from asusual.tools.recorder.session import Recorder

from support.pages import serve
from support.recording import user_at

LIST = """<title>Tents</title>
<form action=/list><input type=search name=q aria-label=Search id=q><button>Go</button>
<input type=hidden id=parentElement><input type=hidden id=previousSibling></form>
<label>Order <select id=order><option>Newest<option>Lightest</select></label>
<fieldset><legend>Season</legend><label id=winter><input type=checkbox> Winter</label></fieldset>
<div role=switch aria-checked=true id=stock>In stock</div>
<a id=item href=/item target=_blank>Ridge tent</a>
<button id=popup onclick="window.open('/item?from=script')">Compare</button>
<button id=next onclick="history.pushState(0, '', '/list/2');
  setTimeout(() => document.title = 'Page two', 30)">More</button>
<button id=robot>Pressed by the page</button><script>robot.click()</script>"""
ITEM = "<title>Ridge tent</title><button id=keep>Save for later</button>"
SIGN_IN = """<title>Sign in</title><input id=who aria-label=Name><input id=one type=password aria-label=Word>
<button id=show onclick="one.type = 'text'">Show</button><input id=two autocomplete=cc-number aria-label=Digits>
<input id=three name=user_pin aria-label=Four>"""


def told(events):
    return [
        (event.action, event.target.name if event.target else event.title, event.value)[: 3 if event.value else 2]
        for event in events
    ]


async def test_choices_are_recorded_in_order_across_tabs(settings):
    recorder = Recorder(settings, headless=True)
    with serve({"/": LIST, "/list": LIST, "/item": ITEM}) as site:
        async with user_at(recorder, site.url + "/") as user:
            await user.click("q")
            await user.type("two person")
            await user.press("Enter", 13, "\r")
            await user.look_at("q=two+person")
            await user.value("order.focus()")
            await user.press("ArrowDown", 40)
            await user.click("winter")
            await user.click("stock")
            await user.click("item")
            await user.look_at("/item")
            await user.click("keep")
            await user.look_at("q=two+person")
            await user.click("popup")
            await user.look_at("from=script")
            await user.click("keep")
            await user.look_at("q=two+person")
            await user.click("next")
            await user.until("document.title == 'Page two'")
    events = recorder.take_events()
    assert told(events) == [
        ("visit", "Tents"),
        ("type", "Search", "two person"),
        ("submit", "Search"),
        ("visit", "Tents"),
        ("select", "Order", "Lightest"),
        ("check", "Winter"),
        ("uncheck", "In stock"),
        ("click", "Ridge tent"),
        ("visit", "Ridge tent"),
        ("click", "Save for later"),
        ("click", "Compare"),
        ("visit", "Ridge tent"),
        ("click", "Save for later"),
        ("click", "More"),
        ("visit", "Page two"),
    ]
    assert events[4].previous == "Newest"
    assert events[5].target.group == "Season"
    assert [events[9].url, events[-1].url] == [f"{site.url}/item", f"{site.url}/list/2"]


async def test_secrets_stay_in_the_page_and_frames_of_other_sites_are_heard(settings):
    recorder = Recorder(settings, headless=True)
    with serve({"/": "<button style='width: 100%; height: 100px'>Pay later</button>"}) as other:
        place = "position: absolute; top: 200px; left: 0"
        frame = f"<iframe style='{place}' src='{other.url.replace('127.0.0.1', 'localhost')}/'></iframe>"
        with serve({"/": SIGN_IN + frame}) as site:
            async with user_at(recorder, site.url + "/") as user:
                await user.click("show")
                for field, text in {"one": "hunter", "two": "5105", "three": "8264", "who": "sam"}.items():
                    await user.click(field)
                    await user.type(text)
                await user.click_at(100, 250)
                await user.until("document.activeElement.localName == 'iframe'")
    events = recorder.take_events()
    assert told(events)[2:] == [
        ("type", "Word"),
        ("type", "Digits"),
        ("type", "Four"),
        ("type", "Name", "sam"),
        ("click", "Pay later"),
    ]
    assert events[-1].url == site.url + "/"


async def test_a_login_made_while_recording_stays_in_the_profile(settings, tmp_path):
    profile = tmp_path / "profile"
    with serve({"/": ITEM}) as site:
        async with user_at(Recorder(settings, headless=True, profile=profile), site.url + "/") as user:
            await user.value("document.cookie = 'session=ann'")
            async with asyncio.timeout(30):
                while not load_session_cookies(profile):
                    await asyncio.sleep(0.05)
    assert [cookie["value"] for cookie in load_session_cookies(profile)] == ["ann"]
