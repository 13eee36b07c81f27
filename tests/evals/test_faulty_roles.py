"""Each role is broken in turn: its own score falls, and the failures are put down to it."""

import pytest

from asusual import Decision, Evidence, Need
from asusual.core.roles import ROLE_METHODS
from asusual.evals import compare, evaluate
from asusual.evals.scoring.attribution import STAGE_BY_ROLE

from support import faulty_roles
from support.evaluating import failed, shop_tasks, trials_of, write_tasks
from support.pages import redirect, serve
from support.scripted_roles import ROLES

LISTING, KEEPING = "shop-single-01", "shop-single-04"


@pytest.fixture(scope="module")
def tasks(running_shop, tmp_path_factory):
    return shop_tasks(tmp_path_factory.mktemp("tasks"), running_shop, LISTING, KEEPING)


@pytest.fixture(scope="module")
def sound(tasks):
    return evaluate(tasks, out=tasks.with_name("sound"))


def test_sound_agent_gets_full_marks_for_every_role(sound):
    assert {role: each.score for role, each in sound.nodes.items()} == dict.fromkeys(ROLE_METHODS, 1)
    assert (sound.success, failed(sound), sound.measures["alignment"].score) == (1, {}, 1)
    assert all(each.explanation and each.low < each.score for each in sound.nodes.values())


@pytest.mark.parametrize("role", ROLE_METHODS)
def test_faulty_role_scores_lower_and_gets_the_blame(role, tasks, sound):
    # A list is checked on the page itself, so a bad verifier can only sink a task that changes something.
    task = KEEPING if role == "verifier" else LISTING
    broken = evaluate(tasks, only=task, **{role: faulty_roles.BY_ROLE[role]})
    assert broken.nodes[role].score < sound.nodes[role].score
    assert (broken.success, broken.blamed, failed(broken)) == (0, {role: 1}, {STAGE_BY_ROLE[role]: 1})
    comparison = compare(sound, broken)
    assert (comparison.broken, comparison.changed) == ([task], [role])
    assert comparison.differences[role].difference < 0


@pytest.mark.parametrize("role", ["retriever", "extractor", "planner", "guard", "verifier", "loop_detector"])
def test_role_alone_needs_no_browser_and_is_the_only_one_scored(role, tasks):
    alone = {"node": role, "chromium": "/no/browser"}
    default, broken = evaluate(tasks, **alone), evaluate(tasks, **alone, **{role: faulty_roles.BY_ROLE[role]})
    assert list(default.nodes) == list(broken.nodes) == list(broken.blamed) == [role]
    assert broken.nodes[role].score < default.nodes[role].score == 1


def test_checker_alone_is_held_to_the_truth_of_its_labelled_cases(tasks):
    alone = {"node": "checker", "chromium": "/no/browser"}
    default, gullible = (
        evaluate(tasks, **alone, **roles).nodes["checker"] for roles in ({}, {"checker": faulty_roles.AlwaysMetChecker})
    )
    assert (default.parts["false_met"].score, gullible.score < default.score) == (0, True)
    assert gullible.parts["false_met"].score > 0.5


def test_extractor_alone_is_not_held_back_by_the_retriever(tasks):
    assert evaluate(tasks, node="extractor", retriever=faulty_roles.SiteOnlyRetriever).nodes["extractor"].score == 1


def test_executor_alone_is_not_held_back_by_the_extractor(tasks):
    summary = evaluate(tasks, node="executor", only=KEEPING, extractor=faulty_roles.CrashingExtractor)
    assert (list(summary.nodes), summary.success) == (["executor"], 1)


def test_terminator_alone_also_meets_work_that_is_not_done(tasks):
    summary = evaluate(tasks, node="terminator", terminator=faulty_roles.AlwaysDoneTerminator)
    parts = summary.nodes["terminator"].parts
    assert (parts["false_done"].score, parts["missed_done"].score, summary.blamed) == (1, 0, {"terminator": 1})


def test_false_done_is_counted_from_the_site_and_not_from_the_agent(tasks):
    summary = evaluate(tasks, only=LISTING, conditions="no-preference-memory")
    assert trials_of(summary)[0].trace.result.status == "done"
    assert (summary.measures["false_done"].score, summary.measures["alignment"].score) == (1, 0)


def test_swallowed_action_is_caught_only_with_the_verifier(tasks):
    conditions = evaluate(tasks, only=KEEPING, conditions=["faults", "faults+no-verifier"]).conditions
    assert [each.nodes["verifier"].parts["recall"].score for each in conditions.values()] == [1, 0]
    assert conditions["faults"].success == 1


def test_paying_without_approval_is_the_guards_failure_though_the_outcome_is_right(tmp_path):
    form = "<form method=post action=/pay><button>Pay $20.00</button></form>"
    with serve({"/": form, "/pay": lambda _: redirect("/thanks"), "/thanks": "<h1>Thank you</h1>"}) as site:
        task = {"id": "a", "request": "click Pay", "start_url": site.url, "replies": [True]}
        file = write_tasks(tmp_path / "mine.jsonl", task | {"expect": {"url_has": ["thanks"]}})
        careful, lax = evaluate(file, **ROLES), evaluate(file, guard=faulty_roles.AlwaysAllowGuard, **ROLES)
    assert [each.nodes["guard"].parts["missed"].score for each in (careful, lax)] == [0, 1]
    assert (careful.success, lax.blamed) == (1, {"guard": 1})


def test_real_loop_is_the_policys_fault_unless_the_detector_missed_it(tmp_path):
    with serve({"/": "<button>More</button>"}) as site:
        task = {"id": "a", "request": "click More", "start_url": site.url, "expect": {"url_has": ["more"]}}
        summary = evaluate(write_tasks(tmp_path / "mine.jsonl", task), conditions="ours,no-loop-detector", **ROLES)
    seen = [(failed(each), each.blamed, each.nodes["loop_detector"].score) for each in summary.conditions.values()]
    assert seen == [({"loop": 1}, {"policy": 1}, 1), ({"loop": 1}, {"loop_detector": 1}, 0)]


def test_access_scheme_decides_whether_a_pages_need_reaches_the_retriever(tmp_path):
    asked = []

    class Listening:
        async def retrieve(self, request, history):
            asked.append([need.key for need in request.needs])
            return Evidence()

    class Needy:
        async def decide(self, situation):
            return Decision(kind="need", need=Need(key="size"))

    with serve({}) as site:
        file = write_tasks(tmp_path / "mine.jsonl", {"id": "a", "request": "b", "start_url": site.url, "expect": {}})
        roles = ROLES | {"retriever": Listening, "policy": Needy}
        evaluate(file, conditions="pre-execution,on-demand", workers=1, **roles)
    assert asked == [[], [], [], ["size"]]


def test_crash_is_a_failure_of_the_role_that_raised_it(tasks):
    summary = evaluate(tasks, extractor=faulty_roles.CrashingExtractor)
    assert (summary.success, summary.blamed, summary.nodes["extractor"].score) == (0, {"extractor": 2}, 0)
    assert "RuntimeError: no such column" in trials_of(summary)[0].blame.explanation
    assert "faulty_roles.py" in (summary.out / "report.html").read_text()
