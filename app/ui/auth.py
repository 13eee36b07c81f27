"""Who may talk to the page's server.

The token travels with each request and never in a cookie, which a browser would also send to every other port of
this host. So no other page can borrow the user's authority.
"""

from collections.abc import Callable

from fastapi import Request
from fastapi.responses import PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class AuthMiddleware:
    def __init__(self, app: ASGIApp, is_token: Callable[[str], object], port: int) -> None:
        self._app = app
        self._is_token = is_token
        names = (LOOPBACK, "localhost")
        self._hosts = {f"{name}:{port}" for name in names} | set(names if port == 80 else ())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> PlainTextResponse | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse("This page answers only at the address that “asusual ui” printed.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This page takes no requests from other sites.", 403)
        # Styles and scripts hold nothing of the user's, and a module's imports cannot carry a token.
        if request.scope["path"].startswith("/static/"):
            return None
        if not self._is_token(request.query_params.get("token", "")):
            return PlainTextResponse("Open the whole link that “asusual ui” printed. Each start makes a new one.", 401)
        return None
