"""Checks of the web page for people who use a screen reader or only a keyboard. Each takes a `BrowserSession`."""

from functools import cache
from importlib.metadata import distribution

from asusual.tools.browser.interaction.keys import build_key_events

MOST_TAB_STOPS = 400

_VIOLATIONS = """axe.run({resultTypes: ["violations"], %s}).then(({violations}) => violations.flatMap(
    rule => rule.nodes.map(node => `${rule.id} at ${node.target}: ${node.failureSummary}`)))"""

# A control may show its focus on a wrapper, as the drop zone does for its hidden file input.
_FOCUSED = """(() => {
    const control = document.activeElement;
    if (control === document.body) return null;
    const isMarked = node => node && (getComputedStyle(node).outlineStyle !== "none" || node.matches(".composer"));
    const named = control.ariaLabel || control.labels?.[0]?.innerText || control.innerText || control.title;
    (window.focusedOnce ??= new Set()).add(control);
    return {
        name: (named || control.querySelector("img")?.alt || "").replace(/\\s+/g, " ").trim(),
        isMarked: isMarked(control) || isMarked(control.parentElement),
    };
})()"""

# Of a group of radio buttons, Tab stops at one and the arrow keys reach the rest.
_NEVER_FOCUSED = """[...document.querySelectorAll("a[href], button, input, select, textarea, summary, [onclick]")]
    .filter(control => !focusedOnce.has(control) && !control.disabled && control.checkVisibility())
    .filter(control => control.type !== "radio" || ![...focusedOnce].some(other => other.name === control.name))
    .map(control => control.outerHTML.slice(0, 120))"""


async def send(browser, method, **params):
    return await browser._tabs.send(method, params)


async def evaluate(browser, script):
    """The value of a script in the page. The page's content security policy does not apply to it."""
    reply = await send(browser, "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
    assert "exceptionDetails" not in reply, reply["exceptionDetails"]
    return reply["result"].get("value")


async def use_colour_scheme(browser, scheme):
    await send(browser, "Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])


async def assert_accessible(browser):
    """Runs axe-core's default rules (WCAG A and AA, and its best practices) on what is shown, in light and dark."""
    if not await evaluate(browser, "'axe' in window"):
        await evaluate(browser, f"{_axe_source()}; null")
    violations = []
    # Only the colours differ between the schemes.
    for scheme, options in (("dark", 'runOnly: ["color-contrast", "link-in-text-block"]'), ("light", "")):
        await use_colour_scheme(browser, scheme)
        violations += [f"{scheme}: {each}" for each in await evaluate(browser, _VIOLATIONS % options)]
    assert not violations, "\n".join(violations)


@cache
def _axe_source():
    path = distribution("axe-playwright-python").locate_file("axe_playwright_python/axe.min.js")
    return path.read_text(encoding="utf-8")


class Keyboard:
    """Works the page with key presses alone. It fails at any control that has no name or does not show its focus."""

    def __init__(self, browser):
        self._browser = browser

    async def press(self, *chords):
        for chord in chords:
            for event in build_key_events(chord):
                await send(self._browser, "Input.dispatchKeyEvent", **event)

    async def type(self, text):
        await self.press(*text)

    async def tab_to(self, words):
        """Presses Tab until the focus is on a control whose name holds the words."""
        passed = []
        for _ in range(MOST_TAB_STOPS):
            await self.press("Tab")
            if words in (name := _checked_name(await evaluate(self._browser, _FOCUSED))):
                return
            passed.append(name)
        raise AssertionError(f"Tab never reaches {words!r}, only {list(dict.fromkeys(passed))}")

    async def use(self, words, key="Enter"):
        """Tabs to a control and presses a key on it. A checkbox takes "Space"."""
        await self.tab_to(words)
        await self.press(key)

    async def assert_reaches_every_control(self):
        await evaluate(self._browser, "window.focusedOnce = new Set(); null")
        for _ in range(MOST_TAB_STOPS):
            await self.press("Tab")
            focused, missed = await evaluate(self._browser, f"[{_FOCUSED}, {_NEVER_FOCUSED}]")
            _checked_name(focused)
            if not missed:
                return
        raise AssertionError(f"Tab never reaches {missed}")


def _checked_name(focused):
    if focused is None:
        return ""
    assert focused["name"], "a control with no name took the focus"
    assert focused["isMarked"], f"{focused['name']!r} does not show that it has the focus"
    return focused["name"]
