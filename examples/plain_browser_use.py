"""Only asusual's memory: its constraints are handed to a plain browser-use Agent, which does the browsing.

    ASUSUAL_MODEL=... OPENAI_API_KEY=... python examples/plain_browser_use.py alex "find me a backpack, as usual"

That agent has none of asusual's checks, approvals or limits on sites.
"""

import asyncio
import os
import shutil
import sys

from asusual import Agent, Resolution

# browser-use reads these as it is imported.
for variable in ("ANONYMIZED_TELEMETRY", "BROWSER_USE_CLOUD_SYNC", "BROWSER_USE_VERSION_CHECK"):
    os.environ.setdefault(variable, "false")


def task_for(request: str, resolution: Resolution) -> str:
    lines = [
        f"- {constraint.describe()}{'' if constraint.hard else ' (where the site allows)'}"
        for constraint in resolution.constraints
    ]
    return "\n".join([request, "This person's preferences:", *lines])


async def main(user: str, request: str) -> None:
    import browser_use

    async with Agent() as asusual:
        resolution, settings = await asusual.aresolve(request, user), asusual.settings
    if resolution.questions:
        sys.exit(f"Say this in the request: {resolution.questions[0].text}")

    browser = browser_use.Browser(
        executable_path=settings.chromium or shutil.which("chromium"),
        args=settings.chromium_args,
        headless=settings.headless,
        chromium_sandbox=not hasattr(os, "geteuid") or os.geteuid() != 0,
        enable_default_extensions=False,
    )
    model = browser_use.ChatOpenAI(model=settings.model, base_url=settings.openai_base_url)
    history = await browser_use.Agent(task_for(request, resolution), model, browser=browser, use_judge=False).run()
    print(history.final_result())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
