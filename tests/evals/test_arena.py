import json
from collections import Counter

import pytest

from asusual.core.text.matching import contains_phrase
from asusual.evals import evaluate
from asusual.evals.sites.app_server import AppServer
from asusual.evals.suites.arena import seed_data
from asusual.evals.suites.arena.personas import APP_BY_PREFERENCE_TYPE
from asusual.evals.suites.arena.suite import load_arena, persona_histories
from asusual.nodes.extractor.offline.extractor import RuleExtractor

from support.evaluating import failed, trials_of
from support.faulty_roles import embedder


def test_design_is_ten_users_twelve_types_and_480_tasks_half_of_them_dual():
    tasks = load_arena(everything=True).tasks
    core = [task for task in tasks if task.kind in ("single", "dual")]
    assert Counter(len(task.preference_types) for task in core) == {1: 240, 2: 240}
    assert Counter(task.preference_types[0] for task in core) == dict.fromkeys(APP_BY_PREFERENCE_TYPE, 40)
    assert (len(APP_BY_PREFERENCE_TYPE), len({task.user for task in core}), len({task.id for task in tasks})) == (
        12,
        10,
        len(tasks),
    )
    assert {task.kind for task in tasks} - {"single", "dual"} == {"one-hop", "two-hop", "drift", "unanswerable"}


def test_sample_is_96_tasks_from_every_stratum_and_is_seeded():
    sample = load_arena().tasks
    strata = Counter((task.kind, task.preference_types[0]) for task in sample if task.kind in ("single", "dual"))
    assert (len(sample), len(strata), set(strata.values())) == (96, 24, {3})
    persona_histories.cache_clear()
    assert load_arena().tasks == sample


def test_gold_is_shown_by_the_history_and_never_said_in_the_request():
    for task in load_arena(everything=True).tasks:
        times = {event.time for event in persona_histories()[task.user].events}
        for preference in task.gold.preferences:
            assert preference.evidence and set(preference.evidence) <= times, task.id
            assert not contains_phrase(task.request, str(preference.constraint.value)), task.id


def test_world_is_what_the_shop_is_seeded_with(shop):
    assert [seed_data.Product(**row) for row in shop.data()] == seed_data.products()


def test_gold_reaches_a_role_only_in_the_conditions_that_give_it():
    seen = []

    class Listening:
        async def extract(self, request, evidence):
            seen.append((request, evidence))
            return await RuleExtractor(embedder()).extract(request, evidence)

    conditions = ["no-history", "ours", "whole-profile", "oracle"]
    summary = evaluate(only="ada-colour-dual", limit=1, conditions=conditions, resolve_only=True, extractor=Listening)
    nothing, profile, ours = sorted(
        (evidence for _, evidence in seen), key=lambda each: (len(each.episodes), len(each.habits))
    )
    assert len(seen) == 3 and all("Black" not in request.model_dump_json() for request, _ in seen)
    assert nothing.model_dump(exclude_defaults=True) == {}
    assert len(profile.habits) == 6 and all(habit.via is None for habit in profile.habits)
    assert ours.habits and all(habit.via for habit in ours.habits)
    assert [each.success for each in summary.conditions.values()] == [0, 1, 1, 1]
    assert summary.conditions["no-history"].failures["retrieval"] == 1
    assert summary.conditions["oracle"].nodes == {}


def test_each_memory_is_needed_for_its_own_kind_of_task():
    only = ["ada-one-hop-product", "ada-sort-single"]
    summary = evaluate(only=only, resolve_only=True, conditions="no-factual-memory,no-preference-memory")
    scores = [{kind: each.score for kind, each in it.success_by_kind.items()} for it in summary.conditions.values()]
    assert scores == [{"one-hop": 0, "single": 1}, {"one-hop": 1, "single": 0}]


def test_workers_that_change_an_app_never_see_each_others_state():
    summary = evaluate(only="ada-keep-single,bruno-keep-single", all=True, limit=3, workers=2, conditions="oracle")
    assert (summary.success, failed(summary)) == (1, {})
    kept = [json.dumps(trial.trace.state).count('"title"') for trial in trials_of(summary)]
    assert kept == [1, 1, 1]


def test_app_without_its_runtime_is_skipped_and_the_report_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    summary = evaluate("sites", only="routes", limit=2)
    said = "2 of 2 trials were skipped: the routes app needs npm"
    assert (summary.success, summary.trials) == (None, 0)
    assert any(said in notice for notice in summary.notices) and said in (summary.out / "report.html").read_text()


def test_app_ends_when_its_owner_is_gone():
    with AppServer("shop") as shop:
        shop._process.stdin.close()
        assert shop._process.wait(60) == 0
        with pytest.raises(Exception, match="refused"):
            shop.state()
