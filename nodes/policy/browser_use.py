"""`executor="browser-use"`: browser-use's Agent chooses the actions, and the `execute` subgraph takes them.

It stands in the policy's place, and not in that of a swapped executor, because only the subgraph can pause for an
approval and resume in another process.
"""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from asusual.nodes.common.prompt_sections import step_line, task_lines
from asusual.nodes.policy.browser_use_actions import ACTIONS, move_of
from asusual.nodes.policy.model import ModelPolicy, Turn
from asusual.nodes.policy.model_reply import Move
from asusual.tools.chat.prompting import instructions

if TYPE_CHECKING:
    from asusual.tools.browser.guarded_agent import GuardedAgent

BROWSER_USE = "browser-use"
INSTRUCTIONS = instructions(__file__, "browser_use.md")


class BrowserUsePolicy(ModelPolicy):
    step_kinds = tuple(kind for kind in ModelPolicy.step_kinds if kind != "skill")

    @cached_property
    def _agent(self) -> "GuardedAgent":
        """Importing browser-use takes seconds, so it waits for the first step that needs it."""
        from asusual.tools.browser.guarded_agent import GuardedAgent

        return GuardedAgent(self._chat, ACTIONS, INSTRUCTIONS)

    async def _next_move(self, turn: Turn) -> Move | None:
        situation, agent = turn.situation, await asyncio.to_thread(lambda: self._agent)
        steps, kept = situation.trail.steps, turn.kept.get(BROWSER_USE, {})
        results = [step_line(step) for step in steps[kept.get("steps_seen", 0) :]]
        task = task_lines(situation.job, 1)
        proposal = await agent.propose(task, situation.page, turn.prompt, kept.get("state"), results)
        if proposal is None:
            return None
        turn.kept[BROWSER_USE] = {"state": proposal.state, "steps_seen": len(steps)}
        return move_of(proposal.actions, proposal.memory)
