"""Helpers for reading pages and reasoning about actions on them. None of them needs a browser.

- Pages: `outline` writes a page as text for a model, `fingerprint` tells whether it has changed, and `aria` names
  the sets of roles and regions.
- Actions: `locating` finds an action's control on a page, `signature` tells whether two actions are the same, and
  `idempotency` whether they would make the same change to a site.
- Steps: `step_facts`, `exchanges` and `control_context` describe what an action did.
- `sites` compares hosts, and `browser_files` names the files that a browser leaves on disk.
"""
