"""Reads untrusted pictures, and makes small JPEGs of them."""

import base64
from io import BytesIO

# Pillow knows dozens of formats, and hands some of them to outside programs.
ALLOWED_FORMATS = ("PNG", "JPEG", "WEBP")
MAX_IMAGE_BYTES = 16 * 2**20
# A full-page capture on a dense display has about 20 million.
MAX_PIXELS = 40_000_000
# A page's text can still be read at this width.
MAX_SIDE_PIXELS = 1024
MAX_JPEG_BYTES = 150_000
JPEG_QUALITIES = (70, 45, 20, 5)


def to_small_jpeg(image: bytes | str) -> str | None:
    """A JPEG in base64, without metadata, from an image's bytes or their base64. None if it is no usable image.

    Of a page that is taller than it is wide, the top is kept.
    """
    from PIL import Image

    try:
        data = base64.b64decode(image.rpartition("base64,")[2]) if isinstance(image, str) else image
        with Image.open(BytesIO(data), formats=ALLOWED_FORMATS) as opened:
            width, height = opened.size
            if len(data) > MAX_IMAGE_BYTES or width * height > MAX_PIXELS:
                return None
            is_plain = opened.format == "JPEG" and all(str(name).startswith("jfif") for name in opened.info)
            picture = opened.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):  # Pillow's PNG reader raises SyntaxError
        return None
    if is_plain and max(width, height) <= MAX_SIDE_PIXELS and len(data) <= MAX_JPEG_BYTES:
        return base64.b64encode(data).decode()  # encoding it again would only lose detail
    picture = picture.crop((0, 0, width, min(height, max(width, MAX_SIDE_PIXELS))))
    picture.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    picture.info.clear()
    for quality in JPEG_QUALITIES:
        picture.save(encoded := BytesIO(), "JPEG", quality=quality, optimize=True)
        if encoded.tell() <= MAX_JPEG_BYTES:
            return base64.b64encode(encoded.getvalue()).decode()
    return None
