"""Runs trials in isolation and records their traces.

`trial_runner` is the entry point, and `ray_cluster` runs one in each worker of a cluster. For each trial it leases a
memory (`memory_pool`) and an app (`app_pool`), chooses the roles (`trial_roles`, from `oracles`, `ablations` and the
baselines), wraps them in a tracer (`tracing`, `fault_injection`) and runs the agent (`agent_run`).

An *oracle* replaces a role and answers from the task's gold labels. An *ablation* removes one part of the agent.
"""
