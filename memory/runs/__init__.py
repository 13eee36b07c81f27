"""Persistence for the agent's runs.

`run_log` saves results, claims and the action journal. `approval_screenshots` and `report_files` hold what goes with a
run, and `retention` deletes runs that have expired.
"""
