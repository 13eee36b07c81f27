"""Resolving through the public face: access to the history, what is shown of prompts, and a host's embedder."""

import json
import re

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from asusual import Agent
from asusual.nodes.retriever.offline.retriever import MemoryRetriever
from asusual.tools.embedder import Embedder

from support import allotment
from support.command import invoke
from support.model_server import model_server
from support.pages import serve
from support.resolving import weekly_events

GLOVES = ("purchase: Rigger gloves, size 9", "purchase: Pruning gloves, size 9", "purchase: Wool gloves, size 9")
FORM = "<title>Gloves</title><label>Size <select><option>8<option>9</select></label>"


@pytest.mark.parametrize(("access", "looked_up"), [("none", []), ("before", [[], []]), ("on_demand", [[], ["Size"]])])
def test_only_on_demand_access_searches_for_what_a_page_needs(access, looked_up, settings):
    asked = []

    class Watched(MemoryRetriever):
        async def retrieve(self, request, history):
            asked.append([need.key for need in request.needs])
            return await super().retrieve(request, history)

    def decide(prompt):
        return {"then": "finish"} if "Size: 9" in prompt.user else {"then": "need", "say": "Size"}

    def read(prompt):
        size = {"basis": "alluded", "cites": prompt.alias("size 9"), "key": "Size", "values": ["9"]}
        return {"goal": "other", "constraints": [size] if "A page now asks" in prompt.user else []}

    scripts = {"extractor": read, "policy": decide, "terminator": {"outcome": "done"}}
    own = {"access": access, "retriever": Watched(Embedder(settings.embedder)), "ingest_model": "none"}
    with (
        serve({"/": FORM}) as site,
        model_server(**scripts, planner={"steps": [{"kind": "task", "text": "Reserve"}]}) as server,
        Agent(allowed_sites=["127.0.0.1"], **server.settings, **own) as agent,
    ):
        agent.memory().add(weekly_events(site.url.split("/")[2], *GLOVES))
        result = agent.run("Reserve a pair of gloves", start_url=site.url)
    assert asked == looked_up
    if access == "none":
        assert result.questions[0].options == ["8", "9"]
        assert not any("Rigger" in each.user for each in server.requests)
    else:
        assert [each.value for each in result.constraints if each.source == "history"] == [9]


def test_the_command_shows_the_prompt_that_a_real_request_then_sends(monkeypatch):
    with Agent() as agent:
        agent.memory().add(
            [
                *weekly_events("gloves.example", *GLOVES),
                *weekly_events("bank.example", "visit: Overdraft fees", start=1),
            ]
        )
    with model_server(extractor={"goal": "list", "sites": ["gloves.example"]}) as server:
        monkeypatch.setenv("ASUSUAL_MODEL", "scripted")
        monkeypatch.setenv("OPENAI_BASE_URL", server.settings["openai_base_url"])
        [shown] = json.loads(invoke("resolve", "--show-prompts", "--json", "gloves in my size").stdout)
        assert server.requests == []
        invoke("resolve", "gloves in my size")
    [sent] = server.requests
    # The minute may have turned between the two.
    assert re.sub("Today: .*", "", shown["user"]) == re.sub("Today: .*", "", sent.user)
    assert shown["system"] == sent.body["messages"][0]["content"]
    assert "Rigger" in sent.user
    assert "Overdraft" not in sent.user


def test_the_extractor_searches_the_history_again_before_it_asks():
    def read(prompt):
        size = {"basis": "alluded", "cites": prompt.alias("size 9"), "key": "size", "values": ["9"]}
        if "Searched already" not in prompt.user:
            return {"goal": "list", "search": [{"site": "gloves.example"}], "ask": [{"key": "size", "text": "Size?"}]}
        return {"goal": "list", "sites": ["gloves.example"], "constraints": [size]}

    with model_server(extractor=read) as server, Agent(**server.settings, ingest_model="none") as agent:
        agent.memory().add(weekly_events("gloves.example", *GLOVES))
        resolution = agent.resolve("rękawice w moim rozmiarze")
    assert ([each.value for each in resolution.constraints], resolution.questions) == (["gloves.example", 9], [])


def test_a_models_answer_is_not_done_in_place_of_a_change_or_without_a_history():
    with model_server() as server, Agent(**server.settings, ingest_model="none") as agent:
        agent.memory().add(weekly_events("gloves.example", *GLOVES))

        def run(goal, request, user="me"):
            server.scripts["extractor"] = {"goal": goal, "answer": "All set."}
            result = agent.run(request, user=user)
            return result.status, result.answer

        assert run("recall", "add a lamp to my cart") == ("failed", None)
        assert run("none", "delete the draft that I wrote") == ("failed", None)
        assert run("recall", "did I buy gloves?", user="newcomer") == ("failed", None)
        assert run("recall", "summarise what I have bought") == ("done", "All set.")
        assert run("recall", "what do I usually add to my wish list?") == ("done", "All set.")
        assert run("none", "merci beaucoup") == ("done", "All set.")


def test_a_langchain_embedder_takes_the_place_of_the_default():
    embedded = []

    class Watched(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            embedded.extend(texts)
            return super().embed_documents(texts)

    with Agent(embedder=Watched(size=24)) as agent:
        agent.memory().add(weekly_events("gloves.example", *GLOVES))
        resolution = agent.resolve("gloves under $20 at gloves.example")
    assert [each.value for each in resolution.constraints] == ["gloves.example", 20]
    assert "Rigger gloves, size 9" in embedded


@pytest.mark.parametrize(("other_list", "asked"), [("/orders", []), ("/stock", ["sort"])])
def test_a_split_habit_is_settled_by_the_page_only_if_its_rival_belongs_to_another(other_list, asked):
    def sorts(days_ago, path, label):
        steps = [(path, path), ("click", "link", label), (f"{path}?sort={label.lower()}", path)]
        return allotment.episode_events(days_ago, "https://depot.example", *steps)

    def reading(prompt):
        cites = re.findall(r'(e\d+) [^\n]*click link "Oldest"', prompt.user)
        sort = {"words": "as usual", "basis": "alluded", "cites": cites, "kind": "sort", "key": "sort"}
        return {"goal": "list", "sites": ["depot.example"], "constraints": [sort | {"op": "eq", "values": ["Oldest"]}]}

    with model_server(extractor=reading) as server, Agent(**server.settings, ingest_model="none") as agent:
        for day in range(2, 10, 2):
            agent.memory().add([*sorts(day, "/stock", "Oldest"), *sorts(day + 1, other_list, "Newest")])
        resolution = agent.resolve("show the stock at the depot as usual", now=allotment.NOW)
    assert [question.id for question in resolution.questions] == asked
    assert ("Oldest" in [each.value for each in resolution.constraints]) == (not asked)
