"""asusual inside a FastAPI app: a run streams as JSON Lines, and an approval resumes it.

uvicorn fastapi_app:app --app-dir examples
curl -N localhost:8000/runs -H 'X-User: alex' --json '{"request": "order a backpack, the usual way"}'
curl -N localhost:8000/runs/RUN_ID/reply -H 'X-User: alex' --json '{"approve": true, "in_reply_to": "May I click ..."}'
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Body, FastAPI, Header, HTTPException, Request
from fastapi.responses import StreamingResponse

from asusual import Agent, InputError, Progress, Reply

# A real app takes the user from its own sign-in, never from a header that the client writes.
User = Annotated[str, Header(alias="X-User")]


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Agent]]:
    async with Agent() as agent:
        yield {"agent": agent}


app = FastAPI(lifespan=lifespan)


@app.post("/runs")
async def start(
    http: Request, user: User, request: Annotated[str, Body()], start_url: Annotated[str | None, Body()] = None
) -> StreamingResponse:
    return await stream_response(http.state.agent.astream(request, user, start_url=start_url))


@app.post("/runs/{run_id}/reply")
async def resume(http: Request, user: User, run_id: str, reply: Reply) -> StreamingResponse:
    return await stream_response(http.state.agent.astream_resume(run_id, reply, user))


async def stream_response(progress: AsyncIterator[Progress]) -> StreamingResponse:
    try:
        # Bad input is raised before the first event, while a status code can still be sent.
        started = await anext(progress)
    except InputError as error:
        raise HTTPException(400, str(error)) from error

    async def lines() -> AsyncIterator[str]:
        yield started.model_dump_json() + "\n"
        async for event in progress:
            yield event.model_dump_json() + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")
