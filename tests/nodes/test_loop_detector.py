import pytest

from asusual.evals.cases.loop_detector import loop_cases, parse_trail_script
from asusual.nodes.loop_detector import RECOVERY_ESCALATION, FingerprintLoopDetector

detect = FingerprintLoopDetector().detect


async def recoveries(script):
    steps = parse_trail_script(script)
    return [loop.recovery for end in range(len(steps) + 1) if (loop := await detect(steps[:end]))]


@pytest.mark.parametrize("seed", range(4))
async def test_labelled_trails_are_told_apart(seed):
    found = [(case, await detect(case.steps)) for case in loop_cases(seed)]
    assert [(case.name, loop) for case, loop in found if (loop and loop.kind) != case.label] == []


async def test_recovery_climbs_one_rung_a_time_and_ends_in_stop():
    assert await recoveries("open:A " + "buy:A:0 " * 8) == [*RECOVERY_ESCALATION, "stop"]


async def test_a_blocked_action_skips_the_wait():
    assert await recoveries("open:A buy:A:# buy:A:#") == ["clear_obstacle"]


async def test_a_cycle_climbs_to_stop():
    found = await recoveries("open:A " + "in:B out:A " * 3)
    assert found == ["other_control", "other_route", "replan", "stop"]


async def test_progress_starts_the_ladder_afresh():
    assert await recoveries("open:A a:A:0 a:A:0 a:A:0 on:B b:B:0 b:B:0") == ["wait", "clear_obstacle", "wait"]


async def test_same_button_in_another_row_is_not_a_repeat():
    steps = parse_trail_script("open:A archive:A:0 archive:A:0")
    assert (await detect(steps)).kind == "repeat"
    steps[1].action.row, steps[2].action.row = "Invoice", "Newsletter"
    assert await detect(steps) is None
