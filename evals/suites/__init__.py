"""The suites that `asusual eval` runs. Each is a list of tasks with the histories that they need.

`registry` finds a suite by name. `arena` and `history_size` are generated from seeds. `persona2web` and
`webarena_infinity` load other people's benchmarks from a checkout. The hand-written suites are JSON Lines files in
`evals/sites`. `history_files` builds the histories.
"""
