"""Where trials are run: scratch memory, private copies of the apps, and roles that are watched or replaced."""
