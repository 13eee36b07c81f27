"""Records what a person does in a browser as history events.

`session` launches the browser and injects a script into every frame. The script sends a JSON *report* for each visit,
click or edit, and `event_buffer` turns the reports into `Event`s. `screenshots` optionally adds an image to each visit.
"""
