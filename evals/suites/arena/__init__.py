"""`arena`: AdaptArena's design on the bundled shop, forum and route planner. Seeded and model-labelled."""
