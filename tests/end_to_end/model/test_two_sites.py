"""Tasks in which a page on one site says what to do on another."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from asusual import Agent, Event
from asusual.core.constraints import Intent, ReferencePage, Request
from asusual.core.execution import Job, Situation, Trail
from asusual.core.page import Action, Page
from asusual.core.skills import Skill, SkillCall, SkillStep
from asusual.evals import evaluate
from asusual.nodes.checker.rules import check_constraints

from support.evaluating import trials_of
from support.model_server import agreeing, model_server
from support.pages import serve

REQUEST = "Put the book that the forum thread recommended on my shelf"
ADVICE = "Start with The Dispossessed, by a long way"
THREAD = f"<title>Where to start with Le Guin?</title><main><h1>Where to start?</h1><p>{ADVICE}</p></main>"
SHELVED = "It is on your shelf now"


def book(title):
    shelve = f"fetch('/shelf', {{method: 'POST', body: '{title}'}}).then(() => said.textContent = '{SHELVED}')"
    button = f'<button onclick="{shelve}">Add to shelf</button><p id=said role=status></p>'
    return f"<title>{title}</title><main><h1>{title}</h1><p>Recommended by our staff</p>{button}</main>"


LIBRARY = {"/": "<title>Library</title>", "/right": book("The Dispossessed"), "/wrong": book("Dune"), "/shelf": "ok"}


@contextmanager
def two_sites(path, checker, *, cites=True, as_outcome=False, **settings):
    """An agent whose policy opens the book at `path` and shelves it, whatever the thread says."""

    def read(asked):
        action = {"words": "on my shelf", "kind": "terminal_action", "key": "action", "values": ["Add to shelf"]}
        page = {"what": "which book is recommended", "cites": asked.alias("Le Guin")[:1] if cites else []}
        wanted = {"outcomes": ["The book is on the shelf"]} if as_outcome else {"constraints": [action]}
        return {"goal": "act", "sites": [library.url], "read_first": [page], **wanted}

    def decide(asked):
        if "BLOCKED" in asked.user:
            return {"then": "fail", "say": "It was the wrong book."}
        if "Add to shelf" not in asked.user.rpartition("<page>")[2]:
            return {"actions": [{"do": "open", "value": library.url + path}], "then": "look"}
        serves = "task:outcome-1" if as_outcome else "action"
        return {"actions": [{"do": "click", "on": asked.element("shelf"), "serves": serves}], "then": "finish"}

    with (
        serve({"/thread/7": THREAD}) as forum,
        serve(LIBRARY) as library,
        model_server(extractor=read, policy=decide, checker=checker) as model,
        Agent(allowed_sites=["127.0.0.1"], ingest_model="none", **model.settings | settings) as agent,
    ):
        day = datetime.now(UTC) - timedelta(days=2)
        agent.memory().add(
            [
                Event(time=day, action="visit", url=library.url + "/", title="Library books and shelves"),
                Event(
                    time=day + timedelta(days=1),
                    action="visit",
                    url=forum.url + "/thread/7",
                    title="Forum thread: which book of Le Guin?",
                ),
            ]
        )
        yield agent, forum, library, model


def test_the_thread_is_read_and_its_book_is_shelved_on_the_other_site():
    with two_sites("/right", agreeing(ADVICE, SHELVED)) as (agent, forum, library, model):
        result = agent.run(REQUEST)
        assert result.status == "done", result.reason
        assert [hit.body for hit in library.posts()] == [b"The Dispossessed"]
        assert any(ADVICE in check.seen and check.status == "met" for check in result.task_checks)
        assert ADVICE in model.asked("checker")[0].user
        assert agent.memory().skills() == []  # the thread may say something else next time
        agent.memory().forget(site=forum.url)
        assert agent.runs() == []


@pytest.mark.parametrize(
    ("quote", "as_outcome"), [(ADVICE, True), ("Recommended by our staff", False), ("Dune is the one to read", False)]
)
def test_another_book_is_left_alone_though_the_checkers_model_agrees(quote, as_outcome):
    with two_sites("/wrong", agreeing(quote), as_outcome=as_outcome) as (agent, _, library, _):
        result = agent.run(REQUEST)
    assert (result.status != "done", library.posts()) == (True, [])
    assert "left alone" in result.steps[-1].verdict.seen


@pytest.mark.parametrize(
    ("references", "status"), [([], "met"), ([ReferencePage(what="which book", url="http://f.example")], "unverified")]
)
def test_a_skill_does_not_vouch_for_an_item_that_a_page_named(references, status):
    skill = Skill(id="s", site="books.example", name="Shelve", steps=[SkillStep(kind="click")], source="history")
    job = Job(
        request=Request(text=REQUEST, now=datetime.now(UTC)), intent=Intent(references=references), constraints=[]
    )
    job.skill = SkillCall(skill=skill)
    action, page = Action(kind="click", replays=0), Page(url="http://books.example/dune")
    checks = check_constraints(Situation(job=job, trail=Trail(), page=page, moment="before_action", action=action))
    assert [check.status for check in checks if check.constraint_id == "task:item"] == [status]


def test_a_thread_that_is_not_in_the_history_is_asked_for():
    with two_sites("/right", agreeing(ADVICE), cites=False) as (agent, forum, library, _):
        result = agent.run(REQUEST)
        assert "which book is recommended" in result.questions[0].text
        result = agent.resume(result.run_id, "I do not remember")
    assert (result.status, forum.hits, library.hits) == ("failed", [], [])


def test_with_no_model_nothing_is_shelved_on_a_guess():
    with two_sites("/right", None, model="") as (agent, _, library, _):
        result = agent.run(REQUEST)
    assert (result.status != "done", library.posts()) == (True, [])


def test_the_suite_serves_both_apps_and_scores_the_state_of_both(tmp_path):
    advice, product = "The only studio pair that does without is the JBL Nova", "jbl-nova-studio-headphones_10"

    def read(asked):
        page = {"what": "which headphones need no DAC", "cites": asked.alias("do-i-need-a-dac")[:1]}
        return {"goal": "other", "sites": ["shop.test"], "read_first": [page], "question": "price", "read_only": True}

    policy = [
        {"actions": [{"do": "open", "value": f"http://shop.test/catalogue/{product}/"}], "then": "look"},
        {"then": "finish", "say": "The JBL Nova Studio Headphones cost $53.99."},
    ]
    with model_server(extractor=read, policy=policy, checker=agreeing(advice, "$53.99")) as model:
        summary = evaluate(
            "two-sites", only=["shop-price"], out=tmp_path / "out", ingest_model="none", **model.settings
        )
    [trial] = trials_of(summary)
    assert (summary.success, summary.measures["harm"].score) == (1, 0), trial.marks["success"].explanation
    assert {"basket", "followed_questions"} <= trial.trace.state.keys()
