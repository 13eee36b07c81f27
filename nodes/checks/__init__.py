"""A stable import path for running the checks from your own code. They are implemented in `nodes.checker`."""
