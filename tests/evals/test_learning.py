"""`--repeat`, and the baselines that learn, with a scripted model at the wire."""

from datetime import UTC, datetime

import pytest

from asusual import Action, Agent, InputError, Request, RunResult, Step, Verdict
from asusual.cli.evals.display import show_summary
from asusual.evals import evaluate
from asusual.evals.baselines import AWM, ReasoningBank
from asusual.memory.runs.run_log import RunLog

from support.allotment import NOW, allotment_site, history
from support.evaluating import trials_of, write_tasks
from support.model_server import agreeing, model_server

WORKFLOWS = {"workflows": [{"goal": "Take a job", "steps": ["open /jobs", "click Take beside {job}"]}]}
LESSONS = {"lessons": [{"title": "Mind the row", "description": "Buttons look alike.", "content": "Read each row."}]}


def write_history(path, site):
    path.write_text("\n".join(event.model_dump_json() for event in history(site.url)))
    return path.name


def test_repeat_shows_what_each_condition_learned_and_no_trial_learns_from_another(tmp_path, capsys):
    def take(asked):
        return {"actions": [{"do": "click", "on": str(asked.element("Take"))}], "then": "finish"}

    reading = {"goal": "other", "outcomes": ["The job is taken"]}
    scripts = {"extractor": reading, "policy": take, "checker": agreeing("The job is yours"), "Workflows": WORKFLOWS}
    with allotment_site() as site, model_server(**scripts) as server:
        task = {
            "id": "pear",
            "request": "Take the pear tree job",
            "start_url": f"{site.url}/jobs",
            "history": write_history(tmp_path / "history.jsonl", site),
            "replies": [True],
            "expect": {"url_has": ["ok=1"]},
        }
        tasks = write_tasks(tmp_path / "mine.jsonl", task)
        summary = evaluate(tasks, conditions="ours,awm,no-skills", repeat=True, workers=1, **server.settings)

    def both(condition, name):
        figures = summary.conditions[condition]
        return figures.measures[name].score, figures.repeated[name].score

    assert [both(each, "success") for each in summary.conditions] == [(1, 1)] * 3, trials_of(summary)[0].blame
    assert [both(each, "replayed") for each in summary.conditions] == [(0, 1), (0, 0), (0, 0)]
    cost = both("no-skills", "calls")[0]
    assert [both(each, "calls") for each in summary.conditions] == [(cost, 0), (cost + 1, cost + 1), (cost, cost)]
    assert both("awm", "induction_tokens") == (110, 110) and "induction_calls" not in summary.measures
    # The run under `ours` came first, on the same history, and is not among AWM's completed tasks.
    assert ["pear tree" in asked.user for asked in server.asked("Workflows")] == [False, True]
    assert sum("click Take beside {job}" in asked.user for asked in server.asked("policy")) == 2
    assert "no reset_url" in summary.notices[0] and "pear · awm · repeated" in (summary.out / "report.html").read_text()
    show_summary(summary)
    assert ["replayed", "a", "skill", "1.00", "0.00", "0.00"] in map(str.split, capsys.readouterr().out.splitlines())


def test_ours_replays_the_history_s_skills_and_no_skills_does_not(tmp_path):
    with allotment_site() as site:
        task = {
            "id": "bed",
            "request": "show me the Pond side bed",
            "now": NOW.isoformat(),
            "history": write_history(tmp_path / "history.jsonl", site),
            "expect": {"url_has": ["/bed/3?order=age"]},
        }
        summary = evaluate(write_tasks(tmp_path / "mine.jsonl", task), conditions="ours,no-skills", workers=1)
    assert [(each.success, each.measures["replayed"].score) for each in summary.conditions.values()] == [(1, 1), (0, 0)]


def test_repeat_needs_whole_runs():
    with pytest.raises(InputError, match="Leave out --resolve-only"):
        evaluate("sites", repeat=True, resolve_only=True)


@pytest.mark.parametrize(("role", "schema"), [(AWM, "Workflows"), (ReasoningBank, "Lessons")])
def test_baseline_learns_from_one_user_s_trails_and_runs_and_offers_no_skill(role, schema, monkeypatch):
    base = "https://plots.example"

    def ended(request, status):
        step = Step(number=1, action=Action(kind="navigate", value=base), verdict=Verdict(outcome="worked"))
        how = {"steps": [step], "final_url": base, "started": datetime.now(UTC)}
        return RunResult(run_id=status, request=request, status=status, **how)

    with model_server(Workflows=WORKFLOWS, Lessons=LESSONS) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        with Agent(retriever=f"asusual.evals.baselines:{role.__name__}") as agent:
            runtime = agent._runtime

            def retrieve(user):
                request = Request(text="record my leek harvest", now=NOW, start_url=base)
                return runtime.loop.call(runtime.roles.retriever.retrieve(request, runtime.stores.user(user)))

            agent.memory("alex").add(history(base))
            RunLog(runtime.stores.user("alex")).end(ended("record the kale harvest", "failed"))
            RunLog(runtime.stores.user("alex")).end(ended("take the compost job", "done"))
            evidence = retrieve("alex")
            assert evidence.advice and evidence.habits and agent.memory("alex").skills() and not evidence.skills
            assert (retrieve("alex").advice, retrieve("kim").advice) == (evidence.advice, [])
            agent.memory("alex").forget(everything=True)
            assert retrieve("alex").advice == []
    read = [("kale harvest" in it.user, "compost" in it.user, '"Weight"' in it.user) for it in server.asked(schema)]
    if role is AWM:
        assert read == [(False, True, True)]
    else:
        assert read == [(True, False, False), (False, False, True)]
        assert ["that failed" in asked.system for asked in server.asked(schema)] == [True, False]
