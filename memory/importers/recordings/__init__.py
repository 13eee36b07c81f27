"""Importers for step-by-step recordings: Chrome DevTools recordings, browser-use runs and BrowserGym traces.

Unlike a table, a recording is read as a whole, because a secret typed in one step must be redacted from all the others.
The two agent formats are first converted to `agent_steps.AgentStep`.
"""
