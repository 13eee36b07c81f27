"""Choosing what to forget: the preview, narrower selections, excluded sites and imports that are taken back."""

import pytest

from asusual import InputError

from support.visits import shopping, visits

CLINIC = "clinic.example"
PAGES = [
    *visits("2025-03-03T09:00", ("https://mail.find.example/inbox", "Inbox"), ("https://news.example/a", "Articles")),
    *visits(
        "2025-03-03T10:00",
        ("https://www.find.example/search?q=modern+art", "modern art - Find"),
        ("https://gallery.example/", "Gallery"),
    ),
    *visits(
        "2025-03-04T10:00",
        ("https://www.find.example/search?q=itchy+rash", "itchy rash - Find"),
        (f"https://{CLINIC}/eczema", "Eczema"),
        ("https://www.find.example/search?q=itchy+rash&start=10", "itchy rash - Find"),
    ),
]


@pytest.fixture
def memory(agent):
    memory = agent.memory()
    memory.add(PAGES)
    return memory


def written(path, events):
    path.write_text("".join(f"{event.model_dump_json()}\n" for event in events))
    return path


def test_the_preview_names_subdomains_and_they_can_be_spared(memory):
    def sites(**options):
        return memory.forget("find.example", dry_run=True, **options).preview.sites

    assert sites() == {"find.example": 3, "mail.find.example": 1}
    assert sites(subdomains=False) == sites(keep_sites=["mail.find.example"]) == {"find.example": 3}
    habit = memory.add_habit("view", "Unread", site="mail.find.example")
    memory.forget("find.example", subdomains=False)
    assert "mail.find.example" in memory.sites() and habit in memory.habits()


def test_the_preview_names_the_words_that_a_text_is_found_in(memory):
    assert memory.forget(matching="art", dry_run=True).preview.words == {"articles": 1, "art": 1, "start": 1}
    assert [page.title for page in memory.forget(matching="art", whole_words=True).preview.pages] == [
        "modern art - Find"
    ]


def test_a_text_is_not_looked_for_in_the_names_of_our_own_fields(memory):
    habit = memory.add_habit("size", "M")
    memory.forget(matching="port")
    assert memory.habits() == [habit]


def test_the_preview_lists_habits_and_skills(memory):
    memory.add(shopping())
    preview = memory.forget("wares.example", dry_run=True).preview
    assert preview.habits == [entry.text for entry in memory.profile()]
    assert sorted(preview.skills) == sorted(f"{skill.name}, on wares.example" for skill in memory.skills()) != []


def test_searches_that_led_to_a_site_are_pointed_out_and_go_only_when_asked(memory):
    shown = memory.forget(CLINIC, dry_run=True)
    assert (shown.events, shown.preview.searches) == (1, {"itchy rash": 2})
    assert memory.forget(CLINIC, with_searches=True).events == 3
    assert len(memory.events()) == 4


def test_one_result_is_forgotten_and_nothing_else(memory):
    memory._store.records.put("run", "kept", {"result": {"request": "modern art"}})
    habit, episode = memory.add_habit("size", "M"), memory.recall("modern art", k=1)[0]
    assert memory.forget(ids=[episode.id]).events == len(episode.event_ids)
    assert memory.forget(ids=[memory.events()[0].id]).preview.sites == {"mail.find.example": 1}
    assert memory._store.records.get("run", "kept") and memory.habits() == [habit] and memory.changes()
    with pytest.raises(InputError, match="forgotten already"):
        memory.forget(ids=[episode.id])
    assert memory.forget(ids=[]).events == 0


@pytest.mark.usefixtures("engine")
def test_an_excluded_site_and_its_searches_stay_out_until_it_is_let_in(agent, tmp_path):
    memory = agent.memory()
    memory.add(PAGES)
    memory.forget(CLINIC, with_searches=True, exclude=True)
    memory.export(tmp_path / "all.jsonl")
    agent.memory("twin").import_file(tmp_path / "all.jsonl")
    for each in (memory, agent.memory("twin")):
        assert [excluded.site for excluded in each.excluded_sites()] == [CLINIC]
        report = each.add(PAGES)
        assert (report.added, report.skipped, report.duplicates) == (0, 3, 4)
    memory.include_site(CLINIC)
    assert memory.add(PAGES).added == 3
    agent.memory("twin").forget(everything=True)
    assert agent.memory("twin").excluded_sites() == []


@pytest.mark.usefixtures("engine")
def test_an_import_is_taken_back_without_what_came_before_or_after(agent, tmp_path):
    memory = agent.memory()
    memory.add(PAGES[:2])
    report = memory.import_file(written(tmp_path / "a.jsonl", PAGES))
    memory.forget(after="2025-03-04")
    memory.add(shopping())
    assert [(each.id, each.events, each.finished) for each in memory.imports()] == [(report.import_id, 2, True)]
    assert memory.forget(ids=[report.import_id]).events == 2
    assert (len(memory.events()), memory.imports()) == (17, [])
