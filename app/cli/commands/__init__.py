"""The commands, one module for each command or group of related commands.

A command's docstring is its `--help` text. Commands import heavy modules inside their functions, so that `--help` and
the other commands start quickly.
"""
