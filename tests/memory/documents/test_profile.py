import re

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from asusual import Agent, InputError
from asusual.memory.documents.inference import MAX_STORED_PER_DIMENSION

from support.model_server import Failure
from support.papers import (
    CHECKED,
    FIRST_REPLY,
    OBSERVERS,
    OUTCOMES,
    REPEATED,
    SUBSIDIES,
    entry,
    reply,
    written,
)

MOTHS = "Moth traps were emptied twice, by two people. Payments to farmers ought to follow results."


def by_text(memory):
    return {each.text: each for each in memory.research_profile()}


def shown_id(asked, text):
    return re.search(rf"^(\w+) \(\w+\) {re.escape(text)}", asked.user, re.MULTILINE)[1]


def test_only_confirmed_quotes_are_kept_and_an_entry_without_any_is_dropped(memory, server, papers):
    server.scripts["ResearchProfile"] = reply(
        entry(OBSERVERS, REPEATED.upper(), CHECKED, "Every count was repeated by a third observer"),
        entry(OUTCOMES, SUBSIDIES, dimension="positions"),
        entry("Knows genetics.", "We sequenced the genome of every bee", "bumblebees", dimension="knowledge"),
    )
    report = memory.add_documents(papers)

    observers, outcomes = memory.research_profile()
    assert [(quote.text, quote.passage.title) for quote in observers.quotes] == [
        (REPEATED, "Hedgerows and wild bees"),
        (CHECKED, "Ponds and newts"),
    ]
    assert (observers.why, outcomes.why) == ("from 2 documents", "from one document only")
    assert outcomes.quotes[0].passage.where == "Discussion"
    assert report.notices == ["Profile entries dropped because their quotes are not in the documents: 1."]
    assert memory.add_documents(papers).duplicates == 2
    assert len(server.requests) == report.model_calls == 1


@pytest.mark.parametrize("settings", [{"model": None}, {"ingest_model": "none"}])
def test_with_no_model_nothing_is_sent_and_the_profile_is_made_once_there_is_one(server, papers, settings):
    with Agent(**server.settings | settings) as agent:
        report = agent.memory("kim").add_documents(papers)
        assert "needs a model" in report.notices[0]
        assert agent.memory("kim").research_profile() == server.requests == []
    with Agent(**server.settings) as agent:
        agent.memory("kim").add([{"time": "2025-03-01T10:00", "action": "visit", "url": "https://a.example/"}])
        assert list(by_text(agent.memory("kim"))) == [OBSERVERS, OUTCOMES]


@pytest.mark.parametrize("first", [Failure(401), reply(), reply(entry(OBSERVERS, "Words that no document has in it"))])
def test_documents_stay_unread_if_the_model_fails_or_gives_no_real_quote(memory, server, papers, first):
    server.scripts["ResearchProfile"] = [first, FIRST_REPLY]
    report = memory.add_documents(papers)
    assert (report.added, len(report.notices), memory.research_profile()) == (2, 1, [])
    memory.make_research_profile()
    assert len(memory.research_profile()) == 2


def test_a_long_document_takes_no_more_of_the_prompt_than_a_shorter_one_and_is_sampled_throughout(server):
    def paper(name, paragraphs):
        body = (f"{name} part {n} says " + "that the field was quiet and wet. " * 24 for n in range(paragraphs))
        references = (f"Ref{n} A. B., Cd E. F. (19{n}) J. Ecol. 12: 34-56. " * 20 for n in range(10, 14))
        return written(f"{name}.txt", "\n\n".join([*body, *references]))

    # The sampling does not look at the vectors, and real ones would take seconds.
    with Agent(**server.settings, page_chars=6000, embedder=DeterministicFakeEmbedding(size=16)) as agent:
        agent.memory("kim").add_documents([paper("Book", 64), paper("Paper", 16), written("note.txt", MOTHS)])
    prompt = server.requests[0].user
    book, short = ([int(n) for n in re.findall(rf"{name} part (\d+)", prompt)] for name in ("Book", "Paper"))
    assert len(prompt) < 12_500
    assert abs(len(book) - len(short)) <= 1
    assert (book[0], MOTHS in prompt, "Ecol." in prompt) == (0, True, False)
    assert book[-1] == 63
    assert any(20 < part < 45 for part in book)


def test_a_prompt_that_is_too_long_for_the_model_is_shortened(memory, server, papers):
    written("papers/long.txt", "The field was quiet and wet. " * 1000)
    too_long = Failure(400, "This model's maximum context length is 4096 tokens.", "context_length_exceeded")
    server.scripts["ResearchProfile"] = [too_long, FIRST_REPLY]
    memory.add_documents(papers)
    first, second = (len(asked.user) for asked in server.requests)
    assert second < 0.6 * first
    assert len(memory.research_profile()) == 2


def test_a_later_batch_is_shown_what_the_earlier_one_gave_and_a_dimension_is_bounded(memory, server):
    def answer(asked):
        quotes = re.findall(r"Plot \d+ was mown in early June", asked.user)
        return reply(*(entry(f"Knows {quote[:7]}, {side}.", quote) for quote in quotes for side in "ab"))

    server.scripts["ResearchProfile"] = answer
    memory.add_documents([written(f"{n}.txt", f"Plot {n} was mown in early June.") for n in range(10, 16)])
    assert ["The profile so far" in asked.user for asked in server.requests] == [False, True]
    assert len(memory.research_profile()) == MAX_STORED_PER_DIMENSION


def test_edits_last_through_new_documents_which_add_their_quotes(memory, server, papers):
    memory.add_documents(papers)
    observers, outcomes = memory.research_profile()
    memory.edit_habit(observers.id[:6], value="Checks everything twice.")
    memory.edit_habit(outcomes.id, enabled=False)
    server.scripts["ResearchProfile"] = lambda asked: reply(
        entry("Doubles up.", "Moth traps were emptied twice", same_as=shown_id(asked, "Checks everything twice.")),
        entry(OUTCOMES, "Payments to farmers ought to follow results", dimension="positions"),
    )
    memory.add_documents(written("moths.txt", MOTHS))

    assert [(each.text, each.edited, each.enabled, each.why) for each in memory.research_profile()] == [
        ("Checks everything twice.", True, True, "from 3 documents"),
        (OUTCOMES, False, False, "from 2 documents"),
    ]
    memory.reset_habit(observers.id)
    assert OBSERVERS in by_text(memory)


@pytest.mark.parametrize("names_it", [True, False])
def test_a_deleted_entry_does_not_come_back_reworded(memory, server, papers, names_it):
    memory.add_documents(papers)
    deleted = by_text(memory)[OUTCOMES]
    memory.delete_habit(deleted.id)
    server.scripts["ResearchProfile"] = lambda asked: reply(
        entry(
            "Holds that payments to farmers should depend on results.",
            "Payments to farmers ought to follow results",
            same_as=shown_id(asked, OUTCOMES) if names_it else None,
        ),
        entry("Knows how to trap moths.", "Moth traps were emptied twice", dimension="knowledge"),
    )
    memory.add_documents(written("moths.txt", MOTHS))

    assert OUTCOMES in server.requests[-1].user.partition("The profile so far")[0]
    assert list(by_text(memory)) == ["Knows how to trap moths.", OBSERVERS]
    assert memory.restore_habit(deleted.id).id == by_text(memory)[OUTCOMES].id


def test_each_edit_is_logged_and_can_be_undone(memory, papers):
    memory.add_documents(papers)
    before = memory.research_profile()
    memory.edit_habit(before[0].id, value="Checks everything twice.")
    memory.edit_habit(before[0].id, enabled=False)
    memory.delete_habit(before[1].id)
    assert [change.text.partition(":")[0] for change in memory.changes()] == ["Deleted", "Switched off", "Changed"]
    for _ in range(3):
        memory.undo()
    assert memory.research_profile() == before


@pytest.mark.parametrize("change", [{}, {"value": "  "}, {"value": 3}, {"value": "x" * 1000}])
def test_a_bad_edit_is_refused(memory, papers, change):
    memory.add_documents(papers)
    with pytest.raises(InputError, match="entry"):
        memory.edit_habit(memory.research_profile()[0].id, **change)


def test_documents_make_no_habits_and_stay_out_of_a_shopping_request(server, papers):
    with Agent(**server.settings) as agent:
        memory = agent.memory("kim")
        memory.add_documents(papers)
        memory.edit_habit(memory.research_profile()[0].id, value="Always buys green bee hotels.")
        assert memory.habits() == memory.events() == memory.skills() == []
        result = agent.resolve("buy a bee hotel for the hedgerow, the usual way", user="kim")
    assert "green" not in result.model_dump_json()
    assert not any("green" in asked.user or REPEATED in asked.user for asked in server.requests[1:])
    assert server.asked("extractor")
