"""The planner, which turns a job's intent and constraints into ordered steps.

`offline` derives the steps from the goal by rule. `model` wraps it, and asks a chat model only where rules cannot plan.
"""
