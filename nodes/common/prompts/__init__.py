"""Prompt sections that several roles show to their models: the task, past trails and skills."""
