import json

from asusual.memory.runs import run_log

from support.command import invoke
from support.shoppers import add_history


def test_run_whose_worker_died_after_a_pause_is_picked_up(agent, shop, monkeypatch):
    add_history(agent, shop, "me")
    paused = agent.run("show me backpacks in my usual colour")
    runs = run_log.RunLog(agent._runtime.stores.user("me"))
    saved = runs.get(paused.run_id)
    assert runs.claim(saved)
    monkeypatch.setattr(run_log, "_abandoned_tokens", {saved.state})

    assert f"asusual resume {paused.run_id}" in invoke("runs", paused.run_id).stdout
    asked_again = json.loads(invoke("resume", paused.run_id, "--json", exit_code=3).stdout)
    assert not asked_again["resumable"]
    assert runs.get(paused.run_id).state == run_log.WAITING
