import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.papers import CHECKED, HEDGES, OBSERVERS, OUTCOMES, TIDES, written
from support.visits import shopping


def test_a_copy_under_another_name_adds_nothing(agent, papers):
    memory = agent.memory("kim")
    assert memory.add_documents([papers]).added == 2
    report = memory.add_documents([written("copy.markdown", HEDGES), papers])
    assert (report.added, report.duplicates) == (0, 3)
    assert sorted(each.name for each in memory.documents()) == ["hedges.md", "ponds.txt"]
    assert agent.memory("lee").documents() == []


def test_recall_finds_passages_by_meaning_and_by_words_among_the_episodes(agent, papers):
    memory = agent.memory("kim")
    memory.add(shopping())
    memory.add_documents([papers, written("tides.html", TIDES)])

    (first, *_) = memory.recall("why the sea rises and falls")
    assert (first.title, first.passages[0].where) == ("Tides", "Tides")
    assert memory.recall("quillwort")[0].title == "Ponds and newts"
    assert not any(episode.passages for episode in memory.recall("kettle"))


def test_an_export_gives_back_the_documents_the_profile_and_its_edits(memory, server, papers, agent):
    memory.add_documents(papers)
    observers, outcomes = memory.research_profile()
    memory.edit_habit(observers.id, value="Checks everything twice.")
    memory.delete_habit(outcomes.id)
    assert memory.export("all.jsonl").documents == 2

    other = agent.memory("lee")
    reports = [other.import_file("all.jsonl") for _ in range(2)]
    assert [(report.documents, report.skipped, report.notices) for report in reports] == [(2, 0, []), (0, 0, [])]
    assert other.documents() == memory.documents()
    assert other.research_profile() == memory.research_profile()
    assert other.research_profile(deleted=True)[0].id == outcomes.id
    assert other.recall("quillwort")[0].passages


def test_an_export_s_quotes_are_confirmed_again(memory, papers, agent):
    memory.add_documents(papers)
    memory.export("all.jsonl")
    lines = [json.loads(line) for line in Path("all.jsonl").read_text().splitlines()]
    lines[-1]["quotes"][0]["text"] = "Farm subsidies should be abolished"
    written("all.jsonl", "\n".join(map(json.dumps, [*lines, {"asusual": "document"}])))
    assert agent.memory("lee").import_file("all.jsonl").skipped == 2
    assert [each.text for each in agent.memory("lee").research_profile()] == [OBSERVERS]


@pytest.mark.parametrize("by", ["id", "matching", "before"])
def test_forgetting_a_document_takes_its_quotes_and_what_rests_on_it_alone(memory, server, papers, home, by):
    memory._store.records.put("run", "r0", {"about": "something else"}, "done")
    memory.add_documents(papers / "hedges.md", estimate=lambda _: False)
    between = datetime.now(UTC)
    memory.add_documents(papers)
    hedges, outcomes = memory.documents()[1], memory.research_profile()[1]
    memory.edit_habit(outcomes.id, value="Wants subsidies tied to zebra counts.")
    memory._store.records.put("run", "r1", {"cites": outcomes.quotes[0].passage.model_dump()}, "done")
    assert memory.recall("bumblebees")

    conditions = {"id": {"ids": [hedges.id[:8]]}, "matching": {"matching": "BUMBLEBEE"}, "before": {"before": between}}
    preview = memory.forget(**conditions[by], dry_run=True)
    assert (preview.documents, preview.preview.documents) == (1, [hedges.title])
    assert len(memory.documents()) == 2
    memory.forget(**conditions[by])

    (left,) = memory.research_profile()
    assert (left.text, [quote.text for quote in left.quotes], left.single_document) == (OBSERVERS, [CHECKED], True)
    assert not any(passage.document_id == hedges.id for it in memory.recall("bumblebees") for passage in it.passages)
    held = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()
    assert b"quillwort" in held
    assert [
        word for word in (b"hedge", b"subsidies", b"zebra", b"every count", hedges.id.encode()) if word in held
    ] == []


def test_forgetting_a_site_or_other_times_spares_documents(memory, papers):
    memory.add_documents([papers, written("links.md", "The data are at shop.example for all to see.")])
    assert memory.forget(site="shop.example").documents == 0
    assert memory.forget(after=datetime.now(UTC) + timedelta(days=1)).documents == 0
    assert (len(memory.documents()), len(memory.research_profile())) == (3, 2)


def test_forgetting_a_text_takes_an_entry_that_alone_has_it(memory, papers):
    memory.add_documents(papers)
    memory.forget(matching="field measurement")
    assert (len(memory.documents()), [each.text for each in memory.research_profile()]) == (2, [OUTCOMES])


def test_forgetting_everything_counts_and_removes_documents_on_either_engine(engine, memory, papers):
    memory.add_documents(papers)
    assert memory.recall("quillwort")[0].passages
    forgotten = memory.forget(everything=True)
    assert (forgotten.documents, forgotten.runs) == (2, 0)
    assert memory.documents() == memory.research_profile() == memory.recall("quillwort") == []
    assert memory._store.database.is_empty()
