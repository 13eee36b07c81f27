"""The eval graph as LangGraph's server runs it, with input and state that a client has written."""

import json
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Send

from asusual import InputError
from asusual.evals.graph import SESSION_KEY, build_eval

ASKED = {"suite": "sites", "only": ["shop-dual-01"], "resolve_only": True}


def test_graph_is_listed_and_takes_no_path_code_or_user():
    listed = json.loads((Path(__file__).parents[2] / "langgraph.json").read_text())["graphs"]
    assert listed["eval"] == "asusual.evals.graph:graph"
    taken = build_eval().get_input_jsonschema()["properties"]
    assert set(taken) == {"suite", "node", "conditions", "only", "limit", "all", "resolve_only", "repeat"}


async def test_what_a_client_adds_to_the_input_or_the_config_is_ignored(home, tmp_path):
    extra = {"out": str(tmp_path / "chosen"), "extractor": "no.such:Thing", "data": "/", "ray": "127.0.0.1:1"}
    config = {"configurable": {SESSION_KEY: extra, "langgraph_auth_user": {"identity": "sam"}}}
    summary = (await build_eval().ainvoke(ASKED | extra, config))["summary"]
    assert summary["success"] == 1 and Path(summary["out"]).parent == home / "evals"
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.parametrize(
    "given",
    [
        {"suite": "mine.jsonl"},
        Command(update={"suite": "mine.jsonl"}, goto="prepare"),
        Command(goto=Send("trial", {"session": "../mine.jsonl", "number": 0})),
    ],
)
async def test_a_file_cannot_be_named_in_the_input_or_the_state(given, tmp_path):
    (tmp_path / "mine.jsonl").write_text("private")
    graph = build_eval().copy({"checkpointer": InMemorySaver()})
    with pytest.raises((InputError, ValueError)) as raised:
        await graph.ainvoke(given, {"configurable": {"thread_id": "1"}})
    assert "suite" in str(raised.value) or "no longer under way" in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.jsonl"]
