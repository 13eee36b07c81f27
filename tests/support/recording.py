"""A second DevTools client plays the user, with real mouse and keyboard input."""

import asyncio
import json
from contextlib import asynccontextmanager


class SimulatedUser:
    def __init__(self, client):
        self.client, self.session = client, None

    async def send(self, method, **params):
        return await self.client.send_raw(method, params, self.session)

    async def value(self, expression):
        return (await self.send("Runtime.evaluate", expression=expression, returnByValue=True))["result"].get("value")

    async def tabs(self):
        targets = (await self.client.send_raw("Target.getTargets"))["targetInfos"]
        return [target for target in targets if target["type"] == "page"]

    async def look_at(self, ending):
        async with asyncio.timeout(30):
            while not (tab := next((tab for tab in await self.tabs() if tab["url"].endswith(ending)), None)):
                await asyncio.sleep(0.05)
            attached = await self.client.send_raw(
                "Target.attachToTarget", {"targetId": tab["targetId"], "flatten": True}
            )
            self.session = attached["sessionId"]
            await self.send("Page.bringToFront")
            await self.until(f"location.href.endsWith({json.dumps(ending)}) && document.readyState == 'complete'")

    async def until(self, condition):
        async with asyncio.timeout(30):
            while not await self.value(condition):
                await asyncio.sleep(0.05)

    async def click(self, id):
        box = await self.value(f"document.getElementById('{id}').getBoundingClientRect().toJSON()")
        await self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    async def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            await self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    async def type(self, text):
        for letter in text:
            await self.send("Input.insertText", text=letter)

    async def press(self, key, code, text=""):
        await self.send("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, text=text)
        await self.send("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)


@asynccontextmanager
async def user_at(recorder, url):
    async with recorder:
        await recorder.open(url)
        async with user_in(recorder, url) as user:
            yield user


@asynccontextmanager
async def user_in(recorder, url):
    """At a recorder that has opened the page. They close the browser when they are done."""
    from asusual.tools.browser.cdp.socket_client import CdpSocketClient

    client = CdpSocketClient(recorder.cdp_url)
    await client.start()
    user = SimulatedUser(client)
    await user.look_at(url)
    yield user
    for tab in await user.tabs():
        await client.send_raw("Target.closeTarget", {"targetId": tab["targetId"]})
    assert await recorder.wait_closed(30), "closing the last tab ends the recording"
    await client.stop()
