"""Drives the real browser by the names of controls."""

from asusual.core.page import Action


def named(page, name):
    found = [element for element in page.elements if element.name == name]
    assert found, f"no {name!r} among {[element.name for element in page.elements]}"
    return found[0]


class Driver:
    def __init__(self, browser):
        self.browser = browser
        self.page = None

    async def go(self, url):
        return await self.do("navigate", value=url)

    async def do(self, kind, name=None, value=None, **more):
        element = None if name is None else named(self.page, name).id
        self.page = await self.browser.perform(Action(kind=kind, element=element, value=value, **more))
        return self.page
