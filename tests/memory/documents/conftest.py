import pytest

from asusual import Agent

from support.model_server import model_server
from support.papers import FIRST_REPLY, HEDGES, PONDS, written


@pytest.fixture
def papers():
    written("papers/hedges.md", HEDGES)
    return written("papers/ponds.txt", PONDS).parent


@pytest.fixture
def server():
    with model_server(ResearchProfile=FIRST_REPLY) as server:
        yield server
    assert not server.errors


@pytest.fixture
def memory(server):
    """With a scripted model."""
    with Agent(**server.settings) as agent:
        yield agent.memory("kim")
