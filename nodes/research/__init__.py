"""Personal research: planning actions, choosing what to read, writing a report and checking it."""
