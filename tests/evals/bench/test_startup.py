import pytest

from asusual import Agent
from asusual.evals.bench.startup import GOALS, RUN_START, benchmark_startup


@pytest.mark.slow
def test_each_command_is_timed_on_a_memory_that_is_kept(tmp_path):
    times = {each.command: each for each in benchmark_startup(100, rounds=1, keep=tmp_path / "kept")}
    assert times.keys() >= {*GOALS, RUN_START}
    assert times["--help"].multiple == 1
    assert all(each.cpu_seconds > 0 for each in times.values())
    with Agent(home=tmp_path / "kept" / "100-events") as agent:
        assert len(agent.memory().events()) == 100
