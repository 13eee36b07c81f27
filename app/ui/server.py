"""Builds the web UI's FastAPI app and serves it on the loopback interface."""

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
from asusual.ui.routes import (
    documents,
    evidence,
    forget,
    history,
    imports,
    profile,
    remedies,
    reports,
    runs,
    settings,
    skills,
    users,
)
from asusual.ui.state import AppState, UserStateDep

DEFAULT_PORT = 8642
SHUTDOWN_TIMEOUT_SECONDS = 3  # How long shutdown waits for an upload that is still in progress.
_STATIC_FILES = {file.name: file for file in Path(__file__).with_name("static").iterdir()}
# On Windows, `mimetypes` reads the registry, which often lists JavaScript as text/plain.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_ROUTE_MODULES = (
    reports,
    remedies,
    runs,
    documents,
    profile,
    skills,
    evidence,
    forget,
    history,
    imports,
    settings,
    users,
)


class UIServer(uvicorn.Server):
    """The web UI's server. It binds its port when created, so `link` can be opened before `run` is called."""

    def __init__(self, agent: Agent, user: str, port: int | None = None) -> None:
        app_state = AppState(agent)
        self._socket = _listen(port)
        port = self._socket.getsockname()[1]
        self.link = f"http://{LOOPBACK}:{port}/?token={app_state.for_user(user).token}"
        config = uvicorn.Config(
            AuthMiddleware(_build_app(app_state), app_state.find_by_token, port),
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
    """Binds the port. With none given, it tries `DEFAULT_PORT` and then any free port."""
    try:
        return socket.create_server((LOOPBACK, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        cause = os.strerror(error.errno or errno.EINVAL).lower()
        raise InputError(f"Port {port} cannot be used: {cause}. Give another with --port, or leave it out.") from None


def _build_app(app_state: AppState) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.gather(*(user_state.close() for user_state in app_state.user_states))

    # Telemetry is off: a span would send the token and search terms to any exporter configured in the environment.
    app = FastAPI(lifespan=lifespan, openapi_url=None, telemetry={"auto_configure": False, "exclude": lambda _: True})
    app.state.app_state = app_state
    for module in _ROUTE_MODULES:
        app.include_router(module.router)

    @app.get("/")
    def get_shell(user_state: UserStateDep) -> HTMLResponse:
        return user_state.render("shell")

    @app.get("/static/{name}", response_model=None)
    def get_static_file(name: str) -> FileResponse | PlainTextResponse:
        if file := _STATIC_FILES.get(name):
            return FileResponse(file, media_type=_MEDIA_TYPES.get(file.suffix))
        return PlainTextResponse("There is no such file.", 404)

    @app.exception_handler(AsusualError)
    def handle_asusual_error(_: Request, error: AsusualError) -> PlainTextResponse:
        return PlainTextResponse(str(error).encode(errors="replace"), 400)

    @app.exception_handler(RequestValidationError)
    def handle_invalid_request(_: Request, error: RequestValidationError) -> PlainTextResponse:
        first = error.errors()[0]
        return PlainTextResponse(f"The {first['loc'][-1]} cannot be used: {first['msg']}.", 400)

    @app.exception_handler(404)
    def handle_not_found(_: Request, __: Exception) -> PlainTextResponse:
        return PlainTextResponse("There is no such page.", 404)

    return app
