import pytest

from support.scripted_roles import ROLES


@pytest.fixture
def scripted(home):
    """An agent that takes its request as a script."""
    from asusual import Agent

    with Agent(allowed_sites=["127.0.0.1"], **ROLES) as agent:
        yield agent
