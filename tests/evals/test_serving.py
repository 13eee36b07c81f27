"""The eval graph as LangGraph's server runs it, with input and state that a client has written."""

import json
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Send

from asusual import InputError
from asusual.evals.graph import SESSION_KEY, build_eval_graph

from support.evaluating import write_tasks
from support.paths import CHECKOUT

ASKED = {"suite": "sites", "only": ["shop-dual-01"], "resolve_only": True}


def test_graph_is_listed_and_takes_no_path_code_or_user():
    listed = json.loads((CHECKOUT / "langgraph.json").read_text())["graphs"]
    assert listed["eval"] == "asusual.evals.graph:graph"
    taken = build_eval_graph().get_input_jsonschema()["properties"]
    assert all(field["description"] for field in taken.values())
    assert set(taken) == {"suite", "node", "conditions", "only", "limit", "all", "resolve_only", "repeat"}


async def test_what_a_client_adds_to_the_input_or_the_config_is_ignored(home, tmp_path):
    extra = {"out": str(tmp_path / "chosen"), "extractor": "no.such:Thing", "data": "/", "ray": "127.0.0.1:1"}
    config = {"configurable": {SESSION_KEY: extra, "langgraph_auth_user": {"identity": "sam"}}}
    summary = (await build_eval_graph().ainvoke(ASKED | extra, config))["summary"]
    assert summary["success"] == 1 and Path(summary["out"]).parent == home / "evals"
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.parametrize(
    "given",
    [
        {"suite": "mine.jsonl"},
        {"suite": "eval-tasks/../mine.jsonl"},
        Command(update={"suite": "mine.jsonl"}, goto="prepare"),
        Command(goto=Send("trial", {"session": "../mine.jsonl", "number": 0})),
    ],
)
async def test_a_file_outside_the_task_folder_cannot_be_named_in_the_input_or_the_state(given, tmp_path):
    (tmp_path / "mine.jsonl").write_text("private")
    graph = build_eval_graph().copy({"checkpointer": InMemorySaver()})
    with pytest.raises((InputError, ValueError)) as raised:
        await graph.ainvoke(given, {"configurable": {"thread_id": "1"}})
    assert "suite" in str(raised.value) or "no longer under way" in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.jsonl"]


async def test_task_file_in_the_task_folder_is_run(tmp_path):
    (tmp_path / "eval-tasks").mkdir()
    gold = {"intent": {"goal": "list", "subject": "mugs"}}
    task = {"id": "a", "request": "show me mugs", "start_url": "https://shop.example", "gold": gold}
    write_tasks(tmp_path / "eval-tasks" / "mine.jsonl", task)
    summary = (await build_eval_graph().ainvoke({"suite": "mine.jsonl", "resolve_only": True}))["summary"]
    assert (summary["trials"], summary["success"], summary["developed_on"]) == (1, 1, "no")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"suite": "other.jsonl"}, "broken.jsonl. Any client can start an eval, so task files are read only from"),
        ({"suite": "broken.jsonl"}, "line 1: request: Field required"),
        ({"suite": "persona2web"}, "needs a folder"),
        ({"conditions": ["oracel"]}, "no condition 'oracel'"),
    ],
)
async def test_client_is_told_why_an_eval_cannot_run(given, said, tmp_path):
    (tmp_path / "eval-tasks").mkdir()
    write_tasks(tmp_path / "eval-tasks" / "broken.jsonl", {"id": "a"})
    # LangGraph's server replaces the message of any error of ours that is not also a ValueError.
    with pytest.raises(ValueError, match=said):
        await build_eval_graph().ainvoke(given)
