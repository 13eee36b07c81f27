import pytest

from asusual.evals.cases.verifier import verifier_cases
from asusual.nodes.verifier import EffectVerifier


async def verdicts(seed):
    verify = EffectVerifier().verify
    return [(case, await verify(case.action, case.before, case.after)) for case in verifier_cases(seed)]


@pytest.mark.parametrize("seed", range(4))
async def test_labelled_faults_get_their_verdict(seed):
    assert [(case.name, verdict) for case, verdict in await verdicts(seed) if verdict.outcome != case.label] == []


async def test_every_verdict_says_what_was_seen():
    seen = {case.name: verdict.seen for case, verdict in await verdicts(0)}
    assert all(seen.values())
    assert "out of stock" in seen["post: refused in words"]
    assert "Oldest" in seen["select: another is chosen"]
