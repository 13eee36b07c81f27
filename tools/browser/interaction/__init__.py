"""Carries out actions on a page.

`actions` dispatches on the action's kind, and `input` sends the mouse and keyboard events. `value_picker`,
`date_picker` and `virtual_lists` operate widgets that take several steps. `dialogs` and `popups` deal with what an
action may open.
"""
