"""Puts the page together, and serves it on loopback."""

import asyncio
import errno
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse

from asusual.agent import Agent
from asusual.core.errors import AsusualError, InputError
from asusual.ui.auth import LOOPBACK, AuthMiddleware
from asusual.ui.routes import browsers, documents, forget, history, profile, reports, runs, settings, skills, users
from asusual.ui.state import AppState, UserStateDep

DEFAULT_PORT = 8642
SHUTDOWN_TIMEOUT_SECONDS = 3  # for an upload that is still coming in
_STATIC_FILES = {file.name: file for file in Path(__file__).with_name("static").iterdir()}
# Windows takes these from its registry, where a script is often plain text.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_ROUTE_MODULES = (
    reports,
    runs,
    documents,
    profile,
    skills,
    forget,
    history,
    browsers,
    settings,
    users,
)


class UIServer(uvicorn.Server):
    """Listens from the moment it is made, so `link` can be opened at once; `run` answers."""

    def __init__(self, agent: Agent, user: str, port: int | None = None) -> None:
        desks = AppState(agent)
        self._socket = _listen(port)
        port = self._socket.getsockname()[1]
        self.link = f"http://{LOOPBACK}:{port}/?token={desks.for_user(user).token}"
        config = uvicorn.Config(
            AuthMiddleware(_build_app(desks), desks.find_by_token, port),
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        with self._socket:
            super().run([self._socket])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = os.strerror(error.errno or errno.EINVAL).lower()
        raise InputError(f"Port {port} cannot be used: {cause}. Give another with --port, or leave it out.") from None


def _build_app(desks: AppState) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.gather(*(desk.close() for desk in desks.user_states))

    # A span would carry the token and what was searched for to any exporter that the environment names.
    app = FastAPI(lifespan=lifespan, openapi_url=None, telemetry={"auto_configure": False, "exclude": lambda _: True})
    app.state.desks = desks
    for routes in _ROUTE_MODULES:
        app.include_router(routes.router)

    @app.get("/")
    def shell(desk: UserStateDep) -> HTMLResponse:
        return desk.render("shell")

    @app.get("/static/{name}", response_model=None)
    def static(name: str) -> FileResponse | PlainTextResponse:
        if file := _STATIC_FILES.get(name):
            return FileResponse(file, media_type=_MEDIA_TYPES.get(file.suffix))
        return PlainTextResponse("There is no such file.", 404)

    @app.exception_handler(AsusualError)
    def refused(_: Request, error: AsusualError) -> PlainTextResponse:
        return PlainTextResponse(str(error).encode(errors="replace"), 400)

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> PlainTextResponse:
        first = error.errors()[0]
        return PlainTextResponse(f"The {first['loc'][-1]} cannot be used: {first['msg']}.", 400)

    @app.exception_handler(404)
    def unknown(_: Request, __: Exception) -> PlainTextResponse:
        return PlainTextResponse("There is no such page.", 404)

    return app
