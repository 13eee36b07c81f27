"""What a person can do with a run on the page: review its plan, answer it, approve it, cancel it and look back."""

import io
from base64 import b64decode

from PIL import Image

from asusual import Agent, Plan, Question, Resolution
from asusual.memory.runs.approval_screenshots import ApprovalScreenshots

from support.accessibility import evaluate
from support.pages import redirect, serve
from support.scripted_roles import ROLES
from support.shoppers import KEEP_ONE, add_history, wished

ENDS = ("Done", "Partly done", "Not done")
CHECKOUT = {
    "/": """<form method=post action=/pay><h1>Checkout</h1><div style="height: 3000px"></div>
        <p>Total: $20.00</p><button style="background: blue; padding: 40px 200px">Pay</button></form>""",
    "/pay": lambda hit: redirect("/thanks"),
    "/thanks": "<h1>Thank you</h1>",
}


def stored_screenshot(agent, run_id):
    return ApprovalScreenshots(agent._runtime.stores.user("alex").records).get(run_id)


async def field_values(ui):
    return await evaluate(ui.browser, "Object.fromEntries(new FormData(document.querySelector('.review')))")


async def test_refused_plan_keeps_every_edit_and_is_mended_with_the_keyboard_alone(agent, shop, serve_page, ui):
    add_history(agent, shop)
    link, keyboard = serve_page(agent), ui.keyboard
    await ui.go(link)
    await ui.until("What shall I do")
    await keyboard.type(KEEP_ONE)
    await keyboard.use("Show me the plan first")
    await ui.until("Here is the plan")
    (paused,) = agent.runs("alex")
    steps = [step.text for step in paused.plan.steps]
    assert (
        await evaluate(ui.browser, "[...document.querySelectorAll('.step .choice bdi')].map(it => it.innerText)")
        == steps
    )
    await ui.check_accessibility()

    kinds = {constraint.id: constraint.kind for constraint in paused.constraints}
    sort = next(n for n, step in enumerate(paused.plan.steps) if "sort" in map(kinds.get, step.constraint_ids))
    pick = next(step.text for step in paused.plan.steps if step.kind == "pick")
    await keyboard.use(f"Change step {sort + 1}")
    await keyboard.press("Tab")
    await keyboard.type("Price high to low")
    await keyboard.press("Tab", "x", "Enter")
    await ui.until("Keep one of them")
    await keyboard.press("Backspace")
    await keyboard.use(pick, "Space")
    await keyboard.tab_to("Add a step")
    await keyboard.type("only ones under 200")
    await keyboard.tab_to("And another")
    await keyboard.type("email it to my sister")
    await keyboard.use("Run this plan")
    assert "“email it to my sister” needs a model" in await ui.until("cannot be run yet")
    await ui.check_accessibility()

    await ui.go(f"{serve_page(agent)}#/runs/{paused.run_id}")
    assert "at most 200" in await ui.until("cannot be run yet")
    kept = await field_values(ui)
    assert {"Price high to low", "only ones under 200", "email it to my sister"} <= set(kept.values())
    assert f"on.{steps.index(pick)}" not in kept

    await keyboard.tab_to(f"{len(steps) + 2}. Your own step")
    await keyboard.press("Backspace", "Enter")
    await ui.until("needs a result to be opened first")
    await keyboard.use(pick, "Space")
    await keyboard.use("Run this plan")
    await ui.until(*ENDS)
    fitting = [p for p in shop.data() if p["category"].endswith("Backpacks") and p["rating"] >= 4 and p["price"] <= 200]
    assert wished(shop) == [max(fitting, key=lambda product: product["price"])["title"]]
    await ui.check_accessibility()

    await keyboard.use("Evidence")
    await keyboard.use("The plan")
    await keyboard.use("1 ")
    await keyboard.tab_to("The page after step 1")
    await ui.check_accessibility()
    for section, words in (("Runs", "Newest first"), ("Ask", "Latest runs")):
        await keyboard.use(section)
        assert KEEP_ONE in await ui.until(words)
        await ui.check_accessibility()


async def test_plan_with_no_step_ticked_is_refused_and_can_be_turned_down(serve_page, ui):
    with serve(CHECKOUT) as site, Agent(**ROLES) as agent:
        paused = agent.run("click Pay", "alex", start_url=site.url, review=True)
        await ui.go(f"{serve_page(agent)}#/runs/{paused.run_id}")
        await ui.until("Here is the plan")
        for step in paused.plan.steps:
            await ui.work("uncheck", step.text)
        await ui.do("click", "Run this plan")
        await ui.until("No step is ticked")
        assert not [name for name in await field_values(ui) if name.startswith("on.")]
        await ui.do("click", "Turn it down")
        await ui.until("turned the plan down")
        assert agent.result(paused.run_id, "alex").steps == []


async def test_approval_shows_its_control_after_a_restart_and_until_it_is_answered(serve_page, ui):
    with serve(CHECKOUT) as site:
        with Agent(**ROLES) as earlier:
            paused = earlier.run("click Pay", "alex", start_url=site.url)
        with Agent(**ROLES) as agent:
            screenshot = stored_screenshot(agent, paused.run_id)
            left, top, _, _ = screenshot.control
            red, _, blue = Image.open(io.BytesIO(b64decode(screenshot.jpeg))).getpixel((left + 20, top + 20))
            assert blue > 200 > 50 > red

            await ui.go(f"{serve_page(agent)}#/runs/{paused.run_id}")
            await ui.until("with the control outlined")
            loaded = "(it => it.decode().then(() => it.naturalWidth))(document.querySelector('figure img'))"
            assert await evaluate(ui.browser, loaded) == screenshot.width
            await ui.check_accessibility()
            await ui.keyboard.use("Decline")
            await ui.until(*ENDS)
            assert (site.posts(), stored_screenshot(agent, paused.run_id)) == ([], None)


def test_any_forgetting_deletes_the_screenshot_and_its_letters_match_nothing(home):
    with serve(CHECKOUT) as site, Agent(**ROLES) as agent:
        paused = agent.run("click Pay", "alex", start_url=site.url)
        jpeg = stored_screenshot(agent, paused.run_id).jpeg
        assert agent.memory("alex").forget(matching=jpeg[-60:-30]).runs == 0
        assert not [path for path in home.rglob("*") if path.is_file() and jpeg[-60:].encode() in path.read_bytes()]
        assert agent.resume(paused.run_id, True, "alex").status == "done"


def test_run_with_secrets_stores_no_screenshot():
    with serve(CHECKOUT) as site, Agent(**ROLES) as agent:
        paused = agent.run("click Pay", "alex", start_url=site.url, secrets={"127.0.0.1": {"pin": "4711"}})
        assert (paused.status, stored_screenshot(agent, paused.run_id)) == ("needs_input", None)


class AskingRoles:
    answers = None

    async def extract(self, request, evidence):
        self.answers = request.answers
        size = Question(id="size", key="size", text="Which size?", options=["S", "M"])
        return Resolution(questions=[size, Question(id="colour", key="colour", text="Which colour?")])

    async def plan(self, job):
        return Plan(obstacle="Nothing to do.")


async def test_questions_are_answered_with_the_keyboard_and_a_run_is_cancelled(serve_page, ui):
    asking, keyboard = AskingRoles(), ui.keyboard
    with Agent(extractor=asking, planner=asking) as agent:
        await ui.go(serve_page(agent))
        await ui.until("What shall I do")
        await keyboard.type("a shirt")
        await keyboard.press("Enter")
        await ui.until("Which size?")
        await ui.check_accessibility()
        await keyboard.use("No preference", "ArrowLeft")
        await keyboard.tab_to("Your answer")
        await keyboard.type("green")
        await keyboard.press("Enter")
        await ui.until(*ENDS)
        assert asking.answers == {"size": "M", "colour": "green"}
        await ui.check_accessibility()

        await ui.ask("a hat")
        await ui.until("Waiting for you")
        await keyboard.use("Cancel the run")
        await ui.until(*ENDS)
        assert [run.status for run in agent.runs("alex")] == ["failed", "failed"]

        await ui.go(f"{serve_page(agent)}#/runs?limit=1")
        assert "a shirt" not in await ui.until("Show older runs")
        await keyboard.use("Show older runs")
        await ui.until("a shirt")

        await ui.go(f"{serve_page(agent)}#/runs/gone")
        await ui.until("That cannot be shown")
        await ui.check_accessibility()
