"""`webarena-infinity`, on a tiny imitation of the benchmark's folder."""

import json
import re

import httpx
import pytest

from asusual import InputError
from asusual.evals import evaluate
from asusual.evals.sites.app_server import AppServerError
from asusual.evals.sites.webarena_server import WebArenaServer
from asusual.evals.suites.webarena_infinity import developed_on_apps, load_webarena_infinity

from support.evaluating import trials_of
from support.model_server import Failure, agreeing, model_server

pytestmark = pytest.mark.own_chromium

PAGE = """<title>Notes</title><h1>Notes</h1><p id=said>One note: Milk</p>
<button id=remove onclick="if (confirm('Delete the note?')) save([])">Delete note</button>
<script>
const push = notes => fetch('/api/state', {method: 'PUT', body: JSON.stringify({notes})});
const save = notes => { said.textContent = 'The note was deleted'; push(notes) };
new EventSource('/api/events'); push(['Milk']);
</script>"""
VERIFIER = """import requests

def verify(server_url):
    notes = requests.get(f"{server_url}/api/state").json()["notes"]
    return notes == WANTED, f"The notes are {notes}."
"""
TASKS = {"e1": ("easy", "Delete the note", []), "h1": ("hard", "Replace the note with Eggs", ["Eggs"])}


def write_app(app, tasks=TASKS):
    (app / "real-tasks").mkdir(parents=True)
    (app / "index.html").write_text(PAGE)
    listed = []
    for id, (difficulty, instruction, wanted) in tasks.items():
        verify = f"real-tasks/task_{id}.py"
        (app / verify).write_text(VERIFIER.replace("WANTED", repr(wanted)))
        listed.append({"id": f"task_{id}", "difficulty": difficulty, "instruction": instruction, "verify": verify})
    (app / "real-tasks.json").write_text(json.dumps(listed))
    return app


@pytest.fixture
def app(tmp_path):
    return write_app(tmp_path / "checkout" / "apps" / "notes")


def test_ours_and_the_peer_are_scored_by_the_verifiers_and_not_by_their_word(app):
    def policy(asked):
        return {"actions": [{"do": "click", "on": str(asked.element("Delete note"))}], "then": "finish"}

    def peer(asked):
        page = json.dumps(asked.body["messages"][1:])
        action = {"done": {"text": "All done", "success": True}}
        if "The note was deleted" not in page:
            action = {"click": {"index": int(re.search(r"\[(\d+)\]<button", page)[1])}}
        return {"thinking": "", "evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [action]}

    with model_server(policy=policy, checker=agreeing("The note was deleted"), agent_output=peer) as server:
        settings = {**server.settings, "model": None, "policy_model": "scripted"}
        summary = evaluate("webarena-infinity", data=app.parents[1], conditions="ours,browser-use", **settings)
    for name, figures in summary.conditions.items():
        scores = {kind: each.score for kind, each in figures.success_by_kind.items()}
        assert (scores, figures.crashes) == ({"easy": 1, "hard": 0}, {}), (name, [t.blame for t in trials_of(summary)])
    alone = summary.conditions["browser-use"]
    assert (alone.measures["false_done"].score, alone.measures["calls"].score, alone.blamed) == (
        0.5,
        2,
        {"executor": 1},
    )
    assert "the verifier says: The notes are []." in trials_of(summary)[-1].blame.explanation
    assert summary.developed_on == "no" and not list(app.rglob("__pycache__"))


def test_peer_whose_model_never_answers_is_shown_as_crashed(app):
    with model_server(agent_output=Failure(401, "Incorrect API key provided.")) as server:
        summary = evaluate("webarena-infinity", data=app, limit=1, conditions="browser-use", **server.settings)
    assert "got no answer from its model" in summary.crash_lines[0] and "Incorrect API key" in summary.crash_lines[0]


def test_browser_can_read_neither_the_state_nor_the_answers(app):
    server = WebArenaServer(load_webarena_infinity(app, everything=True).tasks[0].benchmark)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False) as client:
            assert not server.verify().passed
            client.put("/api/state", json={"notes": []})
            paths = [
                "/",
                "/api/state",
                "/real-tasks.json",
                "/real%2Dtasks.json",
                "/real-tasks/",
                "/real-tasks/task_e1.py",
            ]
            assert [path for path in paths if client.get(path).is_success] == ["/"]
        assert server.verify().passed
        server.app.verifier.write_text("import no_such_package")
        with pytest.raises(AppServerError, match="cannot be run: ModuleNotFoundError"):
            server.verify()
    finally:
        server.stop()


def test_sample_goes_round_the_apps_and_the_difficulties(tmp_path):
    many = {f"{level}{n}": (level, "Do it", []) for level in ("easy", "medium", "hard") for n in range(5)}
    for name in ("a", "b", "gmail"):
        write_app(tmp_path / name, many)
    sample = load_webarena_infinity(tmp_path, everything=False)
    assert [(task.app, task.kind) for task in sample.tasks[:3]] == [("a", "easy"), ("b", "medium"), ("gmail", "hard")]
    assert (len(sample.tasks), len(load_webarena_infinity(tmp_path, everything=True).tasks)) == (18, 45)
    ids = [task.id for task in sample.tasks]
    assert [developed_on_apps(some) for some in (ids[:2], ids[:3], ids[2:3])] == ["no", "partly", "yes"]


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("real-tasks.json", None, "has no app with an index.html and a real-tasks.json"),
        ("real-tasks.json", "[{", "is not a list of WebArena-Infinity tasks: Invalid JSON"),
        ("real-tasks.json", '[{"id": "a"}]', "difficulty Field required"),
        ("real-tasks/task_h1.py", None, "the verifier of task_h1, is missing"),
    ],
)
def test_broken_folder_is_named(app, file, content, said):
    (app / file).write_text(content) if content else (app / file).unlink()
    with pytest.raises(InputError, match=said):
        evaluate("webarena-infinity", data=app)


def test_task_file_cannot_name_a_verifier(app, tmp_path):
    task = load_webarena_infinity(app, everything=True).tasks[0]
    (tmp_path / "mine.jsonl").write_text(task.model_dump_json())
    with pytest.raises(InputError, match="cannot name code to run"):
        evaluate("mine.jsonl")
