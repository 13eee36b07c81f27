"""Small pictures that tests can tell apart by their colour."""

import base64
from io import BytesIO

from PIL import Image, ImageColor

COLOURS = ("red", "lime", "blue", "yellow")


def png(colour, size=(320, 200)):
    Image.new("RGB", size, colour).save(encoded := BytesIO(), "PNG")
    return encoded.getvalue()


def png_base64(colour, size=(320, 200)):
    return base64.b64encode(png(colour, size)).decode()


def opened(jpeg):
    return Image.open(BytesIO(base64.b64decode(jpeg)))


def colour_of(jpeg):
    """The one of `COLOURS` that is nearest to the picture's middle."""
    picture = opened(jpeg).convert("RGB")
    middle = picture.getpixel((picture.width // 2, picture.height // 2))
    return min(COLOURS, key=lambda name: sum(abs(a - b) for a, b in zip(ImageColor.getrgb(name), middle, strict=True)))


def kept_colours(memory):
    """For each event that has a screenshot: its action, its address and the screenshot's colour."""
    shots = ((event, memory._store.screenshots.get(event.id)) for event in memory.events())
    return [(event.action, event.url, colour_of(jpeg)) for event, jpeg in shots if jpeg]
