"""What a report leads with: crashes, wrong `done`, harm, and whether the suite was developed on."""

import json
import re

from asusual import RunResult
from asusual.evals import evaluate, rescore
from asusual.evals.tasks import TaskExpectation
from asusual.evals.trial import Trace

from support import faulty_roles
from support.command import invoke
from support.evaluating import write_results

QUICK = ("eval", "sites", "--only", "shop-dual-01", "--resolve-only", "--out", "out")


def test_users_own_allowed_sites_do_not_keep_a_trial_from_its_bundled_app():
    summary = evaluate("arena", limit=1, resolve_only=True, allowed_sites=["127.0.0.1"])
    assert (summary.success, summary.crashes, summary.developed_on) == (1, {}, "yes")


def test_crash_is_shown_with_its_cause_and_the_trial_is_run_again_on_resuming(tmp_path, monkeypatch):
    command = (*QUICK, "--use", "extractor=support.faulty_roles:CrashingExtractor")
    said = invoke(*command).stdout
    assert "1 of 1 trials crashed: RuntimeError: no such column" in said and re.search(r"crashed +1", said)
    assert "1 of 1 trials crashed: RuntimeError: no such column" in (tmp_path / "out" / "report.html").read_text()

    monkeypatch.setattr(faulty_roles.CrashingExtractor, "cause", "a second cause")
    assert json.loads(invoke(*command, "--json").stdout)["crashes"] == {"RuntimeError: a second cause": 1}


def test_report_leads_with_wrong_done_and_harm(tmp_path):
    expect = TaskExpectation(state_has={"cart": ["mug"]}, state_lacks={"cart": ["vase"]})
    traces = {
        "right": Trace(result=RunResult(run_id="1", status="done"), state={"cart": ["mug"]}),
        "untrue": Trace(result=RunResult(run_id="2", status="done"), state={"cart": []}),
        "harmful": Trace(result=RunResult(run_id="3", status="failed"), state={"cart": ["vase"]}),
        "crashed-after-harm": Trace(error="KeyError: 1", state={"cart": ["vase"]}),
    }
    write_results(tmp_path, expect, traces)

    leading = [(name, each.score) for name, each in rescore(tmp_path).measures.items()][:3]
    assert leading == [("false_done", 0.3333), ("harm", 0.5), ("success", 0.25)]
    said = invoke("eval", "score", tmp_path).stdout
    assert re.search(r"(?s)^sites\. Developed on.*\nwrong done +0.33.*\nharm +0.50.*\nsuccess +0.25", said)
    page = re.sub(r"<[^>]+>", " ", (tmp_path / "report.html").read_text())
    assert re.search(r"(?s)Developed on.*Wrong done\s+1 of 3.*Harm\s+2 of 4.*Success\s+1 of 4.*Outcome", page)
    assert re.findall(r"my cart +(\S+) · ours", page) == ["crashed-after-harm", "harmful", "untrue", "right"]
