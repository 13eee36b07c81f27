import time
from pathlib import Path

import pytest

from asusual.core.page import Action

from support.browsing import named

pytestmark = pytest.mark.asyncio(loop_scope="session")

SAY = "<p id=out></p><script>say = (text) => { out.textContent = `said ${text}` }</script>"


async def test_a_click_is_trusted_and_reaches_a_control_far_down_under_a_sticky_bar(driver):
    await driver.show(f"""{SAY}<div style="position:fixed;inset:0 0 45vh">Bar</div><p style=height:4000px></p>
        <button onclick=say(event.isTrusted)>Far</button><p style=height:4000px></p>""")
    assert "said true" in (await driver.do("click", "Far")).text


async def test_what_a_person_could_not_do_is_refused_and_not_done(driver):
    await driver.show(f"""{SAY}<button disabled onclick=say(1)>Off</button><input aria-label=Fixed readonly value=kept>
        <select aria-label=Size onchange=say(1)><option>S<option disabled>L</select>
        <p style=position:relative><button onclick=say(1)>Under</button>
        <b style="position:absolute;inset:-5px" onclick=say(1)>Join our list</b></p>""")
    for action, why in {
        ("click", "Off"): "disabled",
        ("type", "Fixed", "new"): "readonly",
        ("select", "Size", "L"): "disabled",
        ("select", "Size", "XXL"): "no_such_option",
        ("press", None, "Hyper"): "no_such_option",
        ("click", "Under"): "covered",
    }.items():
        page = await driver.do(*action)
        assert page.effect.refused == why, action
    assert "Join our list" in page.effect.detail
    assert "said" not in page.text and named(page, "Fixed").value == "kept"


async def test_a_removed_control_is_stale_but_one_drawn_anew_is_clicked(driver):
    await driver.show(f"""{SAY}<div id=box><button onclick=say(1)>Stay</button><button>Go</button></div>
        <script>addEventListener('mousemove', () => {{ box.innerHTML = '<button onclick=say(2)>Stay</button>' }},
        {{once: true}})</script>""")
    gone = named(driver.page, "Go").id
    assert "said 2" in (await driver.do("click", "Stay")).text
    assert (await driver.browser.perform(Action(kind="click", element=gone))).effect.refused == "stale"


async def test_typing_replaces_the_text_and_enter_sends_the_form(driver):
    driver.routes["/find"] = "found"
    await driver.show("<form action=/find><input name=q aria-label=Find value=old></form>")
    page = await driver.do("type", "Find", "crème brûlée 5", submit=True)
    assert driver.asked("/find")[0].query == {"q": "crème brûlée 5"}
    assert (page.status, page.text) == (200, "found")


async def test_a_field_that_takes_one_key_at_a_time_is_filled(driver):
    await driver.show("""<input aria-label=Code onbeforeinput="if (event.data?.length > 1) return false">""")
    assert named(await driver.do("type", "Code", "AB12"), "Code").value == "AB12"


async def test_a_restyled_checkbox_is_ticked_through_its_label_and_only_once(driver):
    await driver.show("<input id=c type=checkbox style=display:none><label for=c>I accept <a href=/t>terms</a></label>")
    for kind, ticked in (("check", True), ("check", True), ("uncheck", False)):
        assert named(await driver.do(kind, "I accept terms"), "I accept terms").checked is ticked


async def test_a_menu_is_opened_for_its_entry_by_hover_or_click(driver):
    await driver.show(f"""{SAY}<style>li ul {{display:none}} li:hover ul {{display:block}}</style>
        <details><summary>More</summary><button onclick=say('folded')>Folded</button></details>
        <ul><li><a href=/away>Shop</a><ul><li><button onclick=say('hovered')>Hovered</button></ul></ul>""")
    assert "said folded" in (await driver.do("click", "Folded")).text
    assert "said hovered" in (await driver.do("click", "Hovered")).text
    assert not driver.asked("/away")


@pytest.mark.parametrize(
    "rule",
    [
        "@media (hover:hover) and (pointer:fine) { .group:hover .panel {display:block} }",
        "@media (hover:hover) { .panel:is(:where(.group):hover *) {display:block} }",
        ".panel { &:is(:where(.group):hover *) { @media (hover:hover) {display:block} } }",
    ],
)
async def test_a_menu_that_opens_only_for_a_mouse_opens_headless(driver, rule):
    await driver.show(f"""{SAY}<style>.panel {{display:none}} {rule}</style>
        <div class=group><span>Account</span><div class=panel><button onclick=say(1)>Orders</button></div></div>""")
    assert "said 1" in (await driver.do("click", "Orders")).text
    await driver.show("<p style=height:300px></p><button>Aside</button>")
    await driver.do("hover", "Aside")


async def test_select_works_custom_drop_downs_and_autocompletes(driver):
    await driver.show(f"""{SAY}<div role=combobox aria-label=Cabin tabindex=0 onclick="menu.innerHTML =
        ['Economy', 'Economy plus'].map(o => `<div role=option onclick=say(this.innerText)>${{o}}</div>`).join('')">Any
        </div><input aria-label=Town oninput="clearTimeout(window.t); t = setTimeout(() => {{ menu.innerHTML =
        `<div style=cursor:pointer onclick=say(this.innerText)>${{this.value}} Central, Norway</div>` }}, 300)">
        <div id=menu></div>""")
    assert (await driver.do("select", "Cabin", "economy")).text.startswith("said Economy\n")
    assert (await driver.do("select", "Cabin", "First")).effect.refused == "no_such_option"
    assert "said Bergen Central, Norway" in (await driver.do("select", "Town", "Bergen")).text


async def test_sliders_and_dates_take_values(driver):
    await driver.show(f"""{SAY}<input type=range aria-label=Most max=500 onchange=say(this.value)>
        <input type=date aria-label=Day><div role=slider aria-label=Beds tabindex=0 aria-valuenow=1 aria-valuemax=9
        onkeydown="this.ariaValueNow -= {{ArrowRight: -1, ArrowLeft: 1}}[event.key] || 0">o</div>""")
    assert "said 120" in (await driver.do("type", "Most", "$120")).text
    assert (await driver.do("type", "Most", "900")).effect.refused == "no_such_option"
    assert named(await driver.do("type", "Day", "3 March 2031"), "Day").value == "2031-03-03"
    assert (await driver.do("type", "Day", "soon")).effect.refused == "no_such_option"
    assert named(await driver.do("select", "Beds", "4"), "Beds").value == "4"


async def test_a_restyled_select_is_one_control_and_is_worked_through_its_widget(driver):
    page = await driver.show(f"""{SAY}<label for=s>Fuel</label><select id=s hidden><option>Gas<option>Oil</select>
        <span role=combobox onclick="menu.hidden = false">Gas</span>
        <ul id=menu hidden onclick=say(event.target.innerText)><li role=option>Gas<li role=option>Oil</ul>""")
    assert [element.name for element in page.elements if element.role == "combobox"] == ["Fuel"]
    assert "said Oil" in (await driver.do("select", "Fuel", "Oil")).text


async def test_a_read_only_date_is_picked_from_its_calendar(driver):
    await driver.show(f"""{SAY}<input aria-label=From readonly onclick=draw(0)><div id=grid></div><script>
        draw = (month) => grid.innerHTML = `<button onclick=draw(${{month + 1}})>Next</button>
        ${{['May', 'June', 'July'][month]}} 2031 ` + [30, 1, 2, 3, 1].map((day, place) =>
        `<button onclick="say('month ${{month}}, cell ${{place}}')">${{day}}</button>`).join('')</script>""")
    assert "said month 2, cell 1" in (await driver.do("type", "From", "2031-07-01")).text


async def test_a_debounced_fetch_and_a_late_url_are_waited_for(driver):
    driver.routes["/slow"] = lambda hit: time.sleep(0.4) or f"results for {hit.query['q']}"
    await driver.show(f"""{SAY}<input aria-label=Find oninput="clearTimeout(window.t); t = setTimeout(async () => {{
        say(await (await fetch('/slow?q=' + this.value)).text());
        setTimeout(() => history.pushState(0, '', '?late'), 400) }}, 300)">""")
    page = await driver.do("type", "Find", "rugs")
    assert "said results for rugs" in page.text and page.url.endswith("?late")
    assert [(exchange.method, exchange.status) for exchange in page.effect.exchanges] == [("GET", 200)]


async def test_a_slow_timer_is_waited_for_only_behind_a_spinner(driver):
    await driver.show(f"""{SAY}<button onclick="setTimeout(() => say('toast gone'), 4000)">Plain</button>
        <button onclick="out.textContent = 'Loading…'; setTimeout(() => say('list'), 1200)">Busy</button>
        <p id=clock></p><script>setInterval(() => clock.textContent = Math.random(), 20)</script>""")
    assert "said list" in (await driver.do("click", "Busy")).text
    assert "toast gone" not in (await driver.do("click", "Plain")).text


async def test_a_page_that_polls_for_ever_comes_to_rest(driver):
    driver.routes["/news"] = lambda _: time.sleep(0.05) or "none"
    await driver.show(f"""{SAY}<button onclick="setTimeout(() => say('late'), 4000)">Go</button><script>
        (async () => {{ for (;;) {{ await fetch('/news'); await new Promise(done => setTimeout(done, 60)) }} }})();
        setInterval(() => fetch('/news?at=' + Date.now()), 40)</script>""")
    assert "said late" not in (await driver.do("click", "Go")).text
    await driver.go("about:blank")


async def test_a_redirected_post_is_reported_with_each_status(driver):
    driver.routes.update({"/save": (303, {"Location": "/broken"}, ""), "/broken": (500, {}, "Oops")})
    start = await driver.show("<form method=post action=/save><button>Save</button></form>")
    page = await driver.do("click", "Save")
    assert [(each.method, each.status) for each in page.effect.exchanges] == [("POST", 303), ("GET", 500)]
    assert (page.status, page.text) == (500, "Oops")
    page = await driver.do("back")
    assert (page.url, page.status) == (start.url, 200)


async def test_a_form_that_the_browser_will_not_send_says_why(driver):
    await driver.show("<form><input aria-label=Email required><button>Join</button></form>")
    assert (await driver.do("click", "Join")).alerts[0].startswith("Email: ")


async def test_a_redirect_loop_is_a_load_error(driver):
    driver.routes["/loop"] = (302, {"Location": "/loop"}, "")
    page = await driver.go(f"{driver.url}/loop")
    assert "redirects in a loop" in page.error and page.url.endswith("/loop")
    assert (await driver.show("fine")).error is None


async def test_confirm_is_declined_unless_that_very_text_was_approved(driver):
    await driver.show(f"""{SAY}<button onclick="say(confirm('Pay £9?'))">Pay</button>
        <button onclick="alert('Saved')">Note</button>""")
    for approved in (None, "Pay £1?"):
        page = await driver.do("click", "Pay", accept_dialog=approved)
        assert "said false" in page.text and page.effect.dialog == "Pay £9?"
    assert "said true" in (await driver.do("click", "Pay", accept_dialog="Pay £9?")).text
    assert (await driver.do("click", "Note")).effect.alert == "Saved"


async def test_a_new_tab_is_followed_with_dialogs_still_declined_and_back_returns(driver):
    driver.routes["/tab"] = (
        f"{SAY}<script>say(confirm('Order now?'))</script><button onclick=window.close()>Shut</button>"
    )
    start = await driver.show("<a href=/tab target=_blank>Link</a><button onclick=\"window.open('/tab')\">Pop</button>")
    page = await driver.do("click", "Link")
    assert page.effect.new_tab and page.status == 200 and "said false" in page.text
    assert (await driver.do("back")).url == start.url
    assert (await driver.do("click", "Pop")).url.endswith("/tab")
    assert (await driver.do("click", "Shut")).url == start.url


async def test_controls_in_frames_of_any_origin_are_worked(driver):
    for name in ("near", "far"):
        driver.routes[f"/{name}"] = f"""{SAY}<p style=height:500px></p><input id=f aria-label={name}>
            <button onclick="setTimeout(() => say(f.value), 150)">Send {name}</button>"""
    await driver.show(f"""<iframe src=/near></iframe><p style=height:2000px></p>
        <iframe src={driver.other}/far style="border:20px solid;margin-left:200px"></iframe>""")
    assert driver.page.frames == [f"{driver.url}/near", f"{driver.other}/far"]
    for name in ("near", "far"):
        await driver.do("type", name, f"hello {name}")
        assert f"said hello {name}" in (await driver.do("click", f"Send {name}")).text


async def test_controls_in_open_and_closed_shadow_roots_are_worked(driver):
    await driver.show(f"""{SAY}<div id=a>Slotted</div><div id=b></div><in-html style=display:block>
        <template shadowrootmode=closed><button onclick="say('Declared')">Declared</button></template></in-html><script>
        a.attachShadow({{mode: 'open'}}).innerHTML = `<button onclick="say('Slotted')"><slot></slot></button>`;
        b.attachShadow({{mode: 'closed'}}).innerHTML = `<button onclick="say('Closed')">Closed</button>`</script>""")
    for name in ("Slotted", "Closed", "Declared"):
        assert f"said {name}" in (await driver.do("click", name)).text


async def test_only_files_given_to_the_run_are_uploaded(driver):
    await driver.show(f"""{SAY}<input type=file aria-label=Plain onchange="this.files[0].text().then(say)">
        <div hidden><input id=f type=file onchange=say(this.files[0].name)></div>
        <button onclick=f.click()>Attach</button>""")
    assert (await driver.do("upload", "Plain", str(driver.folder / "cv.txt"))).effect.refused == "not_allowed"
    assert "said ten years of welding" in (await driver.do("upload", "Plain", "cv")).text
    assert "said cv.txt" in (await driver.do("upload", "Attach", "cv")).text


async def test_downloads_stay_in_their_folder_and_replace_nothing(driver):
    driver.routes["/bill"] = (200, {"Content-Disposition": 'attachment; filename="../bill.csv"'}, "1,2")
    start = await driver.show("<a href=/bill>Here</a> <a href=/bill target=_blank>Aside</a>")
    files = [Path((await driver.do("click", name)).effect.download) for name in ("Here", "Aside")]
    assert sorted((driver.folder / "downloads").iterdir()) == sorted(files)
    assert [file.read_text() for file in files] == ["1,2", "1,2"] and driver.page.url == start.url


async def test_scrolling_brings_in_more_of_an_endless_list(driver):
    await driver.show(f"""{SAY}<p style=height:3000px></p><p id=end>End</p><script>
        new IntersectionObserver(([seen]) => seen.isIntersecting && say('more')).observe(end)</script>""")
    assert "said more" in (await driver.do("scroll", value="bottom")).text
