import pytest

from asusual.core.constraints import Constraint, Intent, Resolution


class Given:
    """An extractor that hands on what the test resolved, so that only the executor's roles are tried."""

    resolution = Resolution()

    async def extract(self, request, evidence):
        return self.resolution


@pytest.fixture
def carry_out(home):
    from asusual import Agent

    given = Given()

    def run(url, *constraints, goal="list", **intent):
        wanted = [Constraint(**{"id": f"c{number}"} | fields) for number, fields in enumerate(constraints)]
        given.resolution = Resolution(intent=Intent(goal=goal, **intent), constraints=wanted)
        return agent.run("as given", start_url=url)

    with Agent(allowed_sites=["127.0.0.1"], extractor=given) as agent:
        yield run
