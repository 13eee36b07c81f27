"""Authenticates requests to the web UI, and adds security headers to its responses.

The token is a query parameter of each request. A cookie would be unsafe, because a browser sends it to every port of
the host, and with requests that other sites trigger.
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
    """Refuses a request with a foreign Host (DNS rebinding), a foreign Origin, or a token that `is_token` rejects."""

    def __init__(self, app: ASGIApp, is_token: Callable[[str], object], port: int) -> None:
        self._app = app
        self._is_token = is_token
        host_names = (LOOPBACK, "localhost")
        self._allowed_hosts = {f"{name}:{port}" for name in host_names}
        if port == 80:  # Browsers leave the default port out of the Host header.
            self._allowed_hosts.update(host_names)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        refusal = self._find_refusal(Request(scope)) if scope["type"] == "http" else None
        handler = refusal or self._app
        await handler(scope, receive, send_with_headers)

    def _find_refusal(self, request: Request) -> PlainTextResponse | None:
        host = request.headers.get("host", "").lower()
        if host not in self._allowed_hosts:
            return PlainTextResponse("This page answers only at the address that “asusual ui” printed.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This page takes no requests from other sites.", 403)
        # Static files contain no user data, and a JavaScript module's imports cannot carry a token.
        if request.scope["path"].startswith("/static/"):
            return None
        if not self._is_token(request.query_params.get("token", "")):
            return PlainTextResponse("Open the whole link that “asusual ui” printed. Each start makes a new one.", 401)
        return None
