import pytest

from asusual import Agent
from asusual.core.constraints import Constraint, Intent, Resolution

from support.model_cases import FixedRole


@pytest.fixture
def execute(home):
    """Runs with the given constraints, so that only the executor's roles are tried."""
    extractor = FixedRole(Resolution())

    def run(url, *constraints, goal="list", **intent):
        wanted = [Constraint(**{"id": f"c{number}"} | fields) for number, fields in enumerate(constraints)]
        extractor.answer = Resolution(intent=Intent(goal=goal, **intent), constraints=wanted)
        return agent.run("as given", start_url=url)

    with Agent(allowed_sites=["127.0.0.1"], extractor=extractor) as agent:
        yield run
