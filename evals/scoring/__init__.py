"""From traces to scores, blame and figures. Nothing here runs the agent."""
