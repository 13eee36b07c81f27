"""The judge, Persona2Web's files and the baselines, with a scripted model at the wire."""

import json
import re
from datetime import UTC, datetime

import pytest

from asusual import Agent, RunResult, SettingsError
from asusual.evals import baselines, evaluate
from asusual.memory.runs.run_log import RunLog

from support.evaluating import failed, shop_tasks, trials_of, write_tasks
from support.model_server import model_server
from support.pages import serve
from support.scripted_roles import ROLES

pytestmark = pytest.mark.own_chromium

LEVELS = {
    1: "Query: Find walking boots in my usual size",
    2: "Query: Find walking boots in **size 43**",
    3: "Query: At boots.example, find walking boots in **size 43** (Leeds)",
}
QUESTIONS = ("site_found", "site_used", "preferences_found", "preferences_used", "intent_met")
AGREES = {"reasons": "All is as asked.", **dict.fromkeys(QUESTIONS, True)}
SORTED = {"kind": "sort", "key": "sort", "value": "Customer rating"}
WISHES = {"goal": "list", "subject": "kettles", "preferences": [SORTED]}


def judged_by(server):
    return {**server.settings, "model": None, "judge_model": "scripted"}


@pytest.fixture
def benchmark(tmp_path):
    for level, intent in LEVELS.items():
        folder = tmp_path / "data" / "config_files" / f"personalization_{level}"
        folder.mkdir(parents=True)
        for persona in ("Kim_Ash", "Lee_Oak"):
            task = {"task_id": f"{persona}_A{level}", "intent": intent, "start_url": "https://find.example/"}
            (folder / f"{task['task_id']}.json").write_text(json.dumps(task))
    bought = ("Leather walking boots, size 43", "Trail shoes, size 43", "Winter boots, size 43")
    bank = [
        {"timestamp": f"2025-0{month}-01T10:00:00", "type": "purchase", "object": thing, "website": "boots.example"}
        for month, thing in enumerate(bought, 1)
    ]
    (tmp_path / "data" / "Kim_Ash.json").write_text(json.dumps({"memory_bank": bank}))
    return tmp_path / "data"


def test_persona2web_is_resolved_at_three_levels_with_no_model_and_no_browser(benchmark):
    summary = evaluate("persona2web", data=benchmark, resolve_only=True, conditions="ours,no-history")
    scores = [{kind: each.score for kind, each in it.success_by_kind.items()} for it in summary.conditions.values()]
    assert scores == [{"level-1": 1, "level-2": 1, "level-3": 1}, {"level-1": 0, "level-2": 0, "level-3": 1}]
    assert summary.judge == {} and "there is no Lee_Oak.json" in summary.notices[0]


def test_only_the_judge_reads_the_explicit_request(benchmark):
    with model_server(Opinion=AGREES | {"preferences_found": False}) as server:
        summary = evaluate("persona2web", data=benchmark, only="level-1", resolve_only=True, **server.settings)
    assert {asked.schema for asked in server.requests if "Leeds" in asked.user} == {"Opinion"}
    assert server.asked("extractor")
    assert {name: each.score for name, each in summary.judge.items()} == {"pweb.retrieval": 1, "ppref.retrieval": 0}
    assert summary.measures["calls"].score == len(server.requests) - 1


def test_judge_reads_the_trace_and_is_shown_beside_the_users_ratings(agent, tmp_path):
    runs = RunLog(agent._runtime.stores.user("alex"))
    for run_id, verdict in {"liked": "right", "disliked": "UNINFORM", "unrated": None}.items():
        runs.end(RunResult(run_id=run_id, status="done", request=f"the {run_id} one", started=datetime.now(UTC)))
        if verdict:
            agent.feedback(run_id, verdict, "alex")

    def opinion(asked):
        return AGREES | {"preferences_used": "click" not in asked.user}

    with (
        serve({"/": "<a href=/mugs>Mugs</a>", "/mugs": "<title>All mugs</title>Mugs"}) as site,
        model_server(Opinion=opinion) as server,
    ):
        tasks = write_tasks(tmp_path / "mine.jsonl", {"id": "a", "request": "click Mugs", "start_url": site.url})
        summary = evaluate(tasks, user="alex", **ROLES, **judged_by(server))
    assert 'click "Mugs" -> worked; at All mugs' in server.requests[0].user and len(server.requests) == 3
    scores = {name: summary.judge[name].score for name in ("pweb", "ppref", "intent", "success")}
    assert (scores, summary.success, failed(summary)) == (
        {"pweb": 1, "ppref": 0, "intent": 1, "success": 0},
        0,
        {"action": 1},
    )
    assert all("a model's" in each.explanation for each in summary.judge.values())
    assert (summary.judge_agreement.score, summary.judge_agreement.trials) == (0.5, 2)


def test_judge_that_refuses_gives_no_score(benchmark):
    with model_server() as server:
        summary = evaluate("persona2web", data=benchmark, limit=1, resolve_only=True, **judged_by(server))
    assert summary.judge == {} and any("gave no opinion on 1 of 1" in notice for notice in summary.notices)


@pytest.mark.parametrize("name", ["PACMem", "PlainExtractor", "BrowserUseAgent"])
def test_baseline_that_needs_a_model_says_so(name):
    with pytest.raises(SettingsError, match="needs a model"):
        getattr(baselines, name)()


async def test_top_k_is_a_role_like_any_other_and_follows_the_history():
    def visit(day, title):
        return {
            "time": f"2026-01-{day:02}T10:00Z",
            "action": "visit",
            "url": f"https://s{day}.example/",
            "title": title,
        }

    async with Agent(retriever="asusual.evals.baselines:TopKEvents") as agent:
        await agent.memory().aadd(visit(day, f"Weather on day {day}") for day in range(1, 13))
        assert (await agent.aresolve("show me teapots")).constraints[0].value != "s20.example"
        await agent.memory().aadd([visit(20, "Blue teapots"), visit(20, "Teapots") | {"time": "2026-01-20T11:00Z"}])
        assert (await agent.aresolve("show me teapots")).constraints[0].value == "s20.example"


def test_baselines_give_their_model_what_they_retrieved_and_no_counted_habit(shop, tmp_path):
    def shortlist(asked):
        return {"best": [1, int(re.search(r"^(\d+)\. pattern", asked.user, re.M)[1])]}

    scripts = {"PlainExtraction": WISHES, "Pattern": {"description": "Likes the best rated."}, "Shortlist": shortlist}
    with model_server(**scripts) as server:
        arguments = {"resolve_only": True, "workers": 1, **server.settings}
        summary = evaluate(
            shop_tasks(tmp_path, shop, "shop-single-01"), conditions="adaptive-agent,pacmem", **arguments
        )
    two_rounds, pacmem = (asked.user for asked in server.asked("PlainExtraction"))
    assert "Past browsing" in two_rounds and "Patterns" not in two_rounds
    assert "Patterns:\nLikes the best rated." in pacmem
    assert [len(trial.trace.retrieval.ranked) for trial in trials_of(summary)] == [2, 1]
    assert [each.success for each in summary.conditions.values()] == [1, 1]


def test_browser_use_agent_is_scored_by_the_site_like_any_executor(shop, tmp_path):
    def step(**action):
        return {"thinking": "", "evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [action]}

    steps = [
        step(navigate={"url": f"{shop.url}/search/?q=kettle&sort_by=rating"}),
        step(done={"text": "There", "success": True}),
    ]
    with model_server(agent_output=steps) as server:
        settings = {**server.settings, "model": None, "policy_model": "scripted"}
        summary = evaluate(shop_tasks(tmp_path, shop, "shop-single-01"), conditions="browser-use", **settings)
    assert "Customer rating" in server.asked("agent_output")[0].user
    assert (summary.success, summary.nodes["executor"].score) == (1, 1), trials_of(summary)[0].blame
    # Two steps of the executor, and the checker's look at what it left.
    assert (summary.measures["calls"].score, summary.measures["tokens"].score) == (3, 330)
