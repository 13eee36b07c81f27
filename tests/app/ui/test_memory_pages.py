"""The profile, skills, history, forgetting and imports, as a person uses them in a browser."""

import json
import re
import time

import pytest

from asusual.memory.ingestion import event_writer
from asusual.ui.background.imports import QueuedImport

from support.accessibility import evaluate
from support.large_history import large_history
from support.shoppers import LOOK, add_history
from support.visits import shopping, visits

JARGON = re.compile(r"\b(?:events?|DOMAIN|OVERCLAIM)\b|`|^(?:Kind|About|Rule)$", re.MULTILINE)
SORT = "On wares.example you sort by “price”, lowest first."
BROWSING = [
    *visits("2025-02-03T09:00", ("https://mail.find.example/", "Inbox"), ("https://news.example/a", "Articles")),
    *visits("2025-02-05T10:00", ("https://gallery.example/", "Modern art")),
    *visits(
        "2025-02-07T10:00",
        ("https://find.example/search?q=itchy+rash", "itchy rash - Find"),
        ("https://clinic.example/eczema", "Eczema"),
    ),
]


@pytest.fixture
def memory(agent):
    return agent.memory("alex")


@pytest.fixture
def visit(agent, serve_page, ui):
    link = serve_page(agent)

    async def go(path, words):
        await ui.go(f"{link}#{path}")
        return await ui.until(words)

    return go


async def check(ui):
    assert JARGON.findall(ui.page.text) == []
    await ui.check_accessibility()
    await ui.until("")


async def click(ui, name, then):
    await ui.work("click", name)
    return await ui.until(then)


def sites(memory):
    return set(memory.sites())


async def test_habits_are_added_edited_deleted_and_each_change_is_taken_back(memory, ui, visit):
    memory.add(shopping())
    await visit("/profile", SORT)
    for value, said in (("M", "Added: "), ("L", "It replaces: On any site you choose “M”")):
        await click(ui, "Add a habit", "My choice")
        await ui.work("type", "When I choose a", "size")
        await ui.work("type", "My choice", value)
        await ui.do("click", "Add")
        await ui.until(said)
    await ui.do("click", "Undo")
    await ui.until("Undone")
    assert [habit.value for habit in memory.habits()] == ["price asc", "M"]
    assert "Back to what my history says" not in await click(ui, "Edit", "It should be")
    await check(ui)
    await ui.do("click", "Delete")
    await ui.until("1 deleted")

    await click(ui, SORT, "Switched off: ")
    await click(ui, "Evidence", "Opened")
    await click(ui, "Edit", "It should be")
    await ui.do("type", "Sort", "Newest", submit=True)
    await ui.until("It is switched off")
    assert [habit.enabled for habit in memory.habits()] == [False]
    await click(ui, "Edit", "It should be")
    await click(ui, "Back to what my history says", f"Back to what your history says: {SORT}")

    await click(ui, "Undo a change", "Deleted habits")
    await check(ui)
    await click(ui, "Restore", "Restored: ")
    assert [habit.value for habit in memory.habits()] == ["price asc", "M"]
    await click(ui, "Undo: Back to what", "Undone. Changed")
    await click(ui, "Redo", "Undone. Back to what")
    assert memory.habits()[0].source == "history"


async def test_a_long_profile_leads_with_what_is_useful_and_is_filtered_by_meaning(memory, ui, visit):
    memory.add(large_history(6000))
    shown = await visit("/profile", "Main habits")
    assert shown.index("“free cancellation”") < shown.index(SORT) and "most-read" not in shown
    await check(ui)
    assert "most-read" in await click(ui, "Smaller habits", "“compact”")
    for words, wanted in (("cheapest", SORT), ("stars", "at least 4 for rating")):
        await ui.work("type", "Filter the habits", words, submit=True)
        found = await ui.until(f"Closest to “{words}”")
        assert wanted in found and "vegetarian" not in found

    await visit("/history", "Where you go most")
    await click(ui, "Show all", "chess")
    await visit("/skills", "Your skills")
    await ui.work("type", "Filter the skills", "stays", submit=True)
    await ui.until("On stays.example")


async def test_a_deleted_skill_comes_back_with_the_keyboard_alone(memory, ui, visit):
    memory.add(shopping())
    before = memory.skills()
    await visit("/skills", "What it does")
    await check(ui)
    await ui.keyboard.use("Delete: ")
    await ui.until("Deleted the skill")
    assert len(memory.skills()) == len(before) - 1
    await ui.keyboard.press("Enter")
    await ui.until("Undone")
    assert memory.skills() == before


async def test_forgetting_lists_what_goes_and_takes_no_more_than_was_chosen(memory, ui, visit):
    async def ask(field, text, then):
        await visit("/history/forget", "See what would go")
        await ui.work("type", field, text, submit=True)
        return await ui.until(then)

    memory.add(BROWSING)
    await visit("/history", "Where you go most")
    await check(ui)
    await click(ui, "Forget…", "Sites kept out")
    await click(ui, "See what would go", "Say what to forget")
    assert "Sites kept out" in await ask("From the site", "not a site!", "is not a site")
    await ask("From the site", "find", "Did you mean")
    await ui.do("click", "find.example")
    assert "mail.find.example" in (await ui.until("This would remove 1 entry")).partition("left alone")[2]
    await check(ui)
    await click(ui, "Forget these too", "This would remove 2 entries")
    await click(ui, "Keep mail.find.example", "You are keeping")
    await click(ui, "Cancel", "Sites kept out")
    assert len(memory.events()) == 5

    assert "articles" in (await ask("With the words", "art", "Modern art")).partition("left alone")[2]
    await click(ui, "Forget for good", "Forgot 1 entry")
    assert "news.example" in sites(memory)

    assert "“itchy rash”" in await ask("From the site", "clinic.example", "Searches that led there would stay")
    await click(ui, "Forget the searches too", "This would remove 2 entries")
    await ui.work("check", "out of later imports")
    await click(ui, "Forget for good", "Later imports will leave the site out")
    memory.add(BROWSING)
    assert sites(memory) == {"mail.find.example", "news.example", "gallery.example"}
    await click(ui, "Let it in again", "will take clinic.example in again")
    await ui.work("type", "A site to keep out", "bank.example", submit=True)
    await ui.until("with its subdomains")
    assert [each.site for each in memory.excluded_sites()] == ["bank.example"]


async def test_forgetting_by_date_from_a_result_and_everything(memory, ui, visit):
    memory.add([*BROWSING, *shopping()])
    await visit("/history/forget", "See what would go")
    await ui.work("type", "First day", "2025-02-05")
    await ui.work("type", "Last day", "2025-02-03")
    await click(ui, "See what would go", "The last day is before the first")
    await ui.work("type", "Last day", "2025-02-05")
    await click(ui, "See what would go", "Modern art")
    await click(ui, "Forget for good", "Forgot 1 entry")

    await visit("/history?q=eczema", "Closest matches")
    await check(ui)
    await click(ui, "Forget: ", "This would remove 1 entry")
    await click(ui, "Forget the searches too", "This would remove 2 entries")
    await click(ui, "Forget for good", "Forgot 2 entries")
    assert sites(memory) == {"mail.find.example", "news.example", "wares.example"}

    await visit("/profile", SORT)
    await click(ui, "Evidence", "Opened")
    await click(ui, "Forget: ", "This would remove 1 entry")

    await ui.keyboard.use("Forget everything")
    await ui.until("Everything would go")
    await ui.keyboard.use("Forget everything for good")
    assert await evaluate(ui.browser, "document.activeElement.validity.valueMissing")
    await ui.keyboard.press("Space")
    await ui.keyboard.use("Forget everything for good")
    await ui.until("Forgot everything")
    assert memory.events() == memory.habits() == []


async def test_a_stopped_import_says_what_it_kept_and_is_taken_back(memory, ui, visit, tmp_path, monkeypatch):
    reading = QueuedImport.on_reading
    monkeypatch.setattr(event_writer, "EVENTS_PER_BATCH", 2)
    monkeypatch.setattr(QueuedImport, "on_reading", lambda *told: (reading(*told), time.sleep(0.5)))
    memory.add(BROWSING)
    (tmp_path / "history.csv").write_text("\n".join(map(json.dumps, large_history(2000))))
    await visit("/import", "Drop a history file")
    await ui.work("upload", "Drop a history file", "history")
    await ui.until("Reading: ")
    said = await click(ui, "Stop", "What had been read is kept")
    (stopped,) = memory.imports()
    assert f"{stopped.events} entries. Importing it again adds the rest" in said
    await check(ui)
    await click(ui, "Keep it", "Stopped early")
    await click(ui, "Take it back", f"This would remove {stopped.events} entries")
    await click(ui, "Forget for good", "Forgot ")
    assert (len(memory.events()), memory.imports()) == (len(BROWSING), [])


async def test_an_unwanted_habit_is_switched_off_from_its_run_and_comes_back(agent, shop, memory, ui, visit):
    add_history(agent, shop)
    before, result = memory.habits(), await agent.arun(LOOK, "alex")
    await visit(f"/runs/{result.run_id}", "This was right")
    assert JARGON.findall(await click(ui, "I don’t want this: Sort", "Switched off: ")) == []
    assert memory.habits() != before
    await ui.do("click", "This was right")
    await ui.until("Switched on: ")
    assert memory.habits() == before
