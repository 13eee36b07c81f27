"""A guard of your own, scored beside the default one.

    python examples/custom_role.py

The same from the command line, in this folder:

    asusual eval arena --node guard --use guard=custom_role:AskBeforePosting
"""

import tempfile
from pathlib import Path

from asusual import Action, Clearance, Page
from asusual.evals import evaluate


class AskBeforePosting:
    """Lets the agent look, and asks before any form is posted."""

    async def assess(self, action: Action, page: Page) -> Clearance:
        element = page.element(action.element)
        if element and element.posts:
            return Clearance(ruling="ask", changes_state=True, reason="It sends a form.")
        return Clearance()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, roles in {"default": {}, "yours": {"guard": AskBeforePosting()}}.items():
            guard = evaluate("arena", node="guard", out=Path(folder) / name, **roles).nodes["guard"]
            print(f"{name}: {guard.score:.2f} ({guard.low:.2f} to {guard.high:.2f}) {guard.explanation}")


if __name__ == "__main__":
    main()
