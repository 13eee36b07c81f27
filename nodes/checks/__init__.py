"""The documented path to the checks. The code is in `nodes.checker`."""
