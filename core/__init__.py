"""Types, settings, errors and logging: what every other folder builds on."""
