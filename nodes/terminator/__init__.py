"""Whether to stop, go on or give up."""
