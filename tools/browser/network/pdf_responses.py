"""Replaces a PDF response with an HTML page of its text, because no script can read the browser's PDF viewer."""

import asyncio
from base64 import b64decode, b64encode
from urllib.parse import unquote, urlsplit

from asusual.tools.browser.cdp.channel import CdpChannel, Json
from asusual.tools.browser.observation.pdf import MAX_PDF_BYTES, pdf_as_html

READ_CHUNK_BYTES = 2**20


def is_inline_pdf(event: Json) -> bool:
    """Returns whether a `Fetch.requestPaused` event holds a PDF that the browser would show rather than download."""
    return (
        event.get("responseStatusCode") == 200
        and _response_header(event, "content-type").startswith("application/pdf")
        and not _response_header(event, "content-disposition").startswith("attachment")
    )


async def serve_pdf_as_html(cdp: CdpChannel, event: Json) -> None:
    length = _response_header(event, "content-length")
    is_too_large = length.isdigit() and int(length) > MAX_PDF_BYTES
    data = None if is_too_large else await _read_body(cdp, event["requestId"])
    name = unquote(urlsplit(event["request"]["url"]).path.rpartition("/")[2])
    fulfil_with_html(cdp, event["requestId"], await asyncio.to_thread(pdf_as_html, data, name))


def fulfil_with_html(cdp: CdpChannel, request_id: str, html: str) -> None:
    """Answers a paused request with this page."""
    response = {
        "requestId": request_id,
        "responseCode": 200,
        "responseHeaders": [{"name": "Content-Type", "value": "text/html"}],
        "body": b64encode(html.encode()).decode(),
    }
    cdp.send_nowait("Fetch.fulfillRequest", response)


async def _read_body(cdp: CdpChannel, request_id: str) -> bytes | None:
    """Returns a paused response's body, or None if it turns out to be too large."""
    taken = await cdp.client.send_raw("Fetch.takeResponseBodyAsStream", {"requestId": request_id})
    stream = {"handle": taken["stream"]}
    data = bytearray()
    try:
        while len(data) <= MAX_PDF_BYTES:
            chunk = await cdp.client.send_raw("IO.read", stream | {"size": READ_CHUNK_BYTES})
            data += b64decode(chunk["data"]) if chunk.get("base64Encoded") else chunk["data"].encode()
            if chunk["eof"]:
                return bytes(data)
        return None
    finally:
        cdp.send_nowait("IO.close", stream)


def _response_header(event: Json, name: str) -> str:
    headers = event.get("responseHeaders", [])
    return next((header["value"].lower() for header in headers if header["name"].lower() == name), "")
