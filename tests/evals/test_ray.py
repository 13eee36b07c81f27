import json

from asusual.evals import Summary, evaluate

from support.cluster import LOOPBACK, local_ray
from support.command import asusual
from support.evaluating import trials_of
from support.paths import TESTS


def scores(summary):
    return [(trial.key, trial.blame, trial.marks | {"seconds": None}) for trial in trials_of(summary)]


def test_lost_workers_trial_is_run_again_and_the_scores_equal_the_local_ones(tmp_path):
    calls, only = tmp_path / "calls", "ada-sort-single,ada-unanswerable"
    with local_ray(CALLS=str(calls)) as address:
        command = ("eval", "arena", "--only", only, "-c", "no-skills,no-history", "--ray", address, "--json")
        mortal = ("--use", "extractor=support.faulty_roles:SelfKillingExtractor")
        ran = asusual(*command, *mortal, **LOOPBACK, PYTHONPATH=str(TESTS))
    assert ran.returncode == 0, ran.stderr
    remote, workers = Summary(**json.loads(ran.stdout)), calls.read_text().split()
    assert len(workers) == 5 and len(set(workers)) > 1

    local = evaluate(only=only, conditions="no-skills,no-history")  # the swapped extractor chooses no skill
    assert scores(remote) == scores(local)
    assert [each.success for each in remote.conditions.values()] == [1, 0.5]
