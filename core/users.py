"""The name of the user when none is given. The command imports this for `--help`, so it imports nothing."""

DEFAULT_USER = "me"
