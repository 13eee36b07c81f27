"""An edit holds when later history changes its habit's scope, and with that its id."""

import json

import pytest

from support.visits import results, visits

CHOSEN = "&size=S&brand=Norda&material=wool"
NARROW = ("thin socks", "thick socks", "ski socks", "knee socks")
WIDE = ("scarf", "blanket", "waistcoat", "slippers")


def searches(things, month, chosen=CHOSEN):
    return [
        event
        for day, thing in enumerate(things, 1)
        for event in visits(f"2025-{month:02}-{day:02}T10:00", results(thing), results(thing, chosen))
    ]


def by_key(memory):
    assert len({habit.key for habit in memory.habits()}) == len(memory.habits())
    return {habit.key: habit for habit in memory.habits()}


def shown(memory):
    return {key: (habit.value, habit.enabled) for key, habit in by_key(memory).items()}


@pytest.fixture
def edited(agent):
    memory = agent.memory()
    memory.add(searches(NARROW, 3))
    before = by_key(memory)
    assert {habit.scope for habit in before.values()} == {"topic"}
    memory.edit_habit(before["size"].id, value="XL")
    memory.delete_habit(before["brand"].id)
    memory.edit_habit(before["material"].id, enabled=False)
    return memory, before


def test_edits_hold_when_a_habit_widens_and_can_be_undone_by_their_ids(agent, edited):
    memory, before = edited
    memory.add(searches(WIDE, 4))
    assert shown(memory) == {"size": ("XL", True), "material": ("wool", False)}
    found = agent.resolve("show me a scarf on wares.example, the usual way").constraints
    assert [each.value for each in found if each.kind != "site"] == ["XL"]
    for habit in before.values():
        memory.reset_habit(habit.id)
    assert shown(memory) == {"size": ("S", True), "brand": ("Norda", True), "material": ("wool", True)}
    assert {habit.scope for habit in memory.habits()} == {"site"}


def test_a_deletion_holds_when_a_habit_narrows_and_spares_other_values(agent):
    memory = agent.memory()
    memory.add(searches((*WIDE, *NARROW), 3, "&brand=Norda"))
    memory.delete_habit(by_key(memory)["brand"].id)
    memory.add(searches(("hand drill", "cordless drill", "pillar drill") * 3, 4, "&brand=Borra"))
    memory.add(searches(NARROW, 5, "&brand=Norda"))
    assert [habit.value for habit in memory.habits()] == ["Borra"]


@pytest.mark.parametrize("with_originals", [True, False], ids=["today's", "the first release's"])
def test_edits_in_an_export_hold_through_later_history(agent, edited, tmp_path, with_originals):
    path, twin = tmp_path / "all.jsonl", agent.memory("twin")
    edited[0].export(path)
    if not with_originals:
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        assert sum(bool(line.get("habit", line).pop("original", None)) for line in lines) == 3
        path.write_text("\n".join(map(json.dumps, lines)))
    twin.import_file(path)
    twin.add(searches(WIDE, 4))
    assert shown(twin) == {"size": ("XL", True), "material": ("wool", False)}


def test_forgetting_a_site_takes_what_was_deleted_there_off_the_disk(edited, home):
    assert edited[0].forget(site="wares.example").edits == 3
    assert not any(b"Norda" in file.read_bytes() for file in home.rglob("*") if file.is_file())
