"""The policy for `executor="browser-use"`: browser-use's Agent chooses actions, and our subgraph takes them.

It replaces the policy, and not the whole executor, because only the `execute` subgraph can pause for an approval and
resume in another process.
"""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from asusual.core.roles import BROWSER_USE
from asusual.nodes.common.prompts.task import format_step, format_task
from asusual.nodes.policy.model.browser_use_actions import BROWSER_USE_ACTIONS, to_policy_reply
from asusual.nodes.policy.model.policy import ModelPolicy, ModelTurn
from asusual.nodes.policy.model.reply import PolicyReply
from asusual.tools.chat.prompting import load_prompt

if TYPE_CHECKING:
    from asusual.tools.browser.agents.guarded import GuardedAgent

BROWSER_USE_PROMPT = load_prompt(__file__, "browser_use.md")


class BrowserUsePolicy(ModelPolicy):
    step_kinds = tuple(kind for kind in ModelPolicy.step_kinds if kind != "skill")

    @cached_property
    def _agent(self) -> "GuardedAgent":
        """The Agent, created on first use because importing browser-use takes seconds."""
        from asusual.tools.browser.agents.guarded import GuardedAgent

        return GuardedAgent(self._chat, BROWSER_USE_ACTIONS, BROWSER_USE_PROMPT)

    async def _ask_model(self, turn: ModelTurn) -> PolicyReply | None:
        situation = turn.situation
        agent = await asyncio.to_thread(lambda: self._agent)  # Keeps the slow import off the event loop.
        steps, saved = situation.trail.steps, turn.extra_findings.get(BROWSER_USE, {})
        results = [format_step(step) for step in steps[saved.get("steps_seen", 0) :]]
        task = format_task(situation.job, 1)
        proposal = await agent.propose(task, situation.page, turn.prompt, saved.get("state"), results)
        if proposal is None:
            return None
        turn.extra_findings[BROWSER_USE] = {"state": proposal.state, "steps_seen": len(steps)}
        return to_policy_reply(proposal.actions, proposal.memory)
