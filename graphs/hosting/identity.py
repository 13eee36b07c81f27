"""Decides whose run it is, and binds run ids to the user that LangGraph's server has authenticated."""

import hashlib
import uuid

from langchain_core.runnables import RunnableConfig

from asusual.core.errors import InputError
from asusual.core.users import DEFAULT_USER
from asusual.core.utils.logs import get_logger
from asusual.graphs.hosting.conversation import request_message
from asusual.graphs.state import Json

_ID_LENGTH = 12
log = get_logger(__name__)


def user_of(state: Json, config: RunnableConfig) -> str:
    """Returns the authenticated user if there is one, or else the user that the input names."""
    named, signed_in = state.get("user"), _authenticated_user(config)
    if signed_in is None:
        return DEFAULT_USER if named is None else named
    if named not in (None, signed_in):
        log.warning("the input names a user who is not the one signed in, and is ignored", user=signed_in)
    return signed_in


def new_run_id(config: RunnableConfig | None = None) -> str:
    """Returns a random run id, which on a server is bound to the authenticated user.

    A live browser is found by run id, and a client can write to the state. So it must not be able to use another user's
    id.
    """
    run_id, signed_in = uuid.uuid4().hex[:_ID_LENGTH], _authenticated_user(config or {})
    return run_id if signed_in is None else _bind_to_user(run_id, signed_in)


def fork_family_id(state: Json, config: RunnableConfig) -> str | None:
    """Returns an id that is the same whenever this point of the thread is replayed, if the state allows one."""
    configurable, message = config.get("configurable", {}), request_message(state)
    # The server never uses a thread's id twice, so there it marks the thread's first run. A host's graph may hold many.
    is_served_directly = "assistant_id" in configurable and "|" not in configurable.get("checkpoint_ns", "")
    anchor = (message and message.id) or state.get("run_id") or is_served_directly
    if not anchor or "thread_id" not in configurable:
        return None
    return hashlib.sha256(repr((str(configurable["thread_id"]), anchor)).encode()).hexdigest()[:_ID_LENGTH]


def require_owner(owner: str | None, run_id: str | None, config: RunnableConfig) -> None:
    """Raises `InputError` if the run is another user's. Every node calls it, as a resumed run skips `begin`."""
    if (signed_in := _authenticated_user(config)) is None or owner is None:
        return
    if owner != signed_in or run_id != _bind_to_user(str(run_id)[:_ID_LENGTH], signed_in):
        raise InputError("This thread holds another user's run. Start a thread of your own.")


def _authenticated_user(config: RunnableConfig) -> str | None:
    """Returns the user that the server has authenticated. The server overwrites any value that a client sends."""
    user = config.get("configurable", {}).get("langgraph_auth_user")
    if user is None:
        return None
    identity = user.get("identity") if isinstance(user, dict) else user.identity
    if identity in (None, ""):
        raise InputError("The server's authentication gave no identity, so there is no user to act for.")
    return str(identity)


def _bind_to_user(run_id: str, user: str) -> str:
    return run_id + hashlib.sha256(f"{run_id}{user}".encode(errors="surrogatepass")).hexdigest()[:_ID_LENGTH]
