import json
import re

import httpx
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from langgraph_sdk import get_sync_client

from asusual import InputError, build_graph

from support.paths import CHECKOUT
from support.studio import langgraph_dev
from support.visits import shopping

ASKS = {"request": "a shirt in my usual size"}


def test_a_server_with_the_documented_authentication_acts_for_whoever_signed_in(servers, agent, tmp_path, monkeypatch):
    page = (CHECKOUT / "docs" / "serving.md").read_text()
    (tmp_path / "auth.py").write_text(re.search(r"^```python\n(.*?)^```", page, re.S | re.M)[1])
    monkeypatch.setenv("USERS_BY_TOKEN", json.dumps({"of-kim": "kim", "of-lee": "lee"}))
    with langgraph_dev(tmp_path, auth={"path": "./auth.py:auth"}) as url:
        kim, lee = (
            get_sync_client(url=url, api_key=None, headers={"Authorization": f"Bearer of-{user}"})
            for user in ("kim", "lee")
        )
        events = [event.model_dump(mode="json") for event in shopping()]
        kim.runs.wait(None, "ingest", input={"events": events, "user": "lee"})
        assert [len(agent.memory(user).events()) for user in ("kim", "lee")] == [15, 0]

        asked = {"request": "find a lamp in my usual colour", "user": "kim"}
        threads = {client: client.threads.create()["thread_id"] for client in (kim, lee)}
        kims, lees = (json.dumps(client.runs.wait(thread, "agent", input=asked)) for client, thread in threads.items())
        assert "wares.example" in kims and "needs_input" in lees and "wares.example" not in lees
        with pytest.raises(httpx.HTTPStatusError):
            lee.runs.wait(threads[kim], "agent", command={"resume": "teal"})
        assert httpx.post(f"{url}/threads", json={}, trust_env=False).status_code == 401


def test_a_thread_is_not_resumed_by_another_user_even_if_the_server_shares_it():
    def signed_in(user):
        return {"configurable": {"thread_id": "shared", "langgraph_auth_user": {"identity": user}}}

    graph = build_graph(checkpointer=InMemorySaver())
    assert "__interrupt__" in graph.invoke(ASKS, signed_in("kim"))
    for given in (Command(resume="M"), ASKS):
        with pytest.raises(InputError, match="another user's run"):
            graph.invoke(given, signed_in("lee"))
    with pytest.raises(InputError, match="no identity"):
        graph.invoke(ASKS, signed_in(""))
