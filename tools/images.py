"""Converts untrusted images to small JPEGs."""

import base64
from io import BytesIO

# Pillow supports dozens of formats, and passes some of them to external programs.
ALLOWED_FORMATS = ("PNG", "JPEG", "WEBP")
MAX_IMAGE_BYTES = 16 * 2**20
# A full-page capture on a dense display has about 20 million.
MAX_PIXELS = 40_000_000
# A page's text can still be read at this width.
MAX_SIDE_PIXELS = 1024
MAX_JPEG_BYTES = 150_000
JPEG_QUALITIES = (70, 45, 20, 5)


def to_small_jpeg(image: bytes | str) -> str | None:
    """Returns a small JPEG in base64, without metadata, or None if the input is not a usable image.

    `image` is raw bytes, base64 or a data URL. A tall image, such as a full-page screenshot, is cropped to its top.
    """
    from PIL import Image

    try:
        data = base64.b64decode(image.rpartition("base64,")[2]) if isinstance(image, str) else image
        with Image.open(BytesIO(data), formats=ALLOWED_FORMATS) as opened:
            width, height = opened.size
            if len(data) > MAX_IMAGE_BYTES or width * height > MAX_PIXELS:
                return None
            is_bare_jpeg = opened.format == "JPEG" and all(str(name).startswith("jfif") for name in opened.info)
            picture = opened.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):  # Pillow's PNG reader raises SyntaxError
        return None
    if is_bare_jpeg and max(width, height) <= MAX_SIDE_PIXELS and len(data) <= MAX_JPEG_BYTES:
        return base64.b64encode(data).decode()  # encoding it again would only lose detail
    picture = picture.crop((0, 0, width, min(height, max(width, MAX_SIDE_PIXELS))))
    picture.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    picture.info.clear()
    for quality in JPEG_QUALITIES:
        encoded = BytesIO()
        picture.save(encoded, "JPEG", quality=quality, optimize=True)
        if encoded.tell() <= MAX_JPEG_BYTES:
            return base64.b64encode(encoded.getvalue()).decode()
    return None
