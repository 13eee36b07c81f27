"""Starting, resuming and cancelling runs, with their checkpoints."""
