"""Whose run it is: the user that LangGraph's server authenticated, or else the one that the input names."""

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
    named, signed_in = state.get("user"), _authenticated_user(config)
    if signed_in is None:
        return DEFAULT_USER if named is None else named
    if named not in (None, signed_in):
        log.warning("the input names a user who is not the one signed in, and is ignored", user=signed_in)
    return signed_in


def new_run_id(config: RunnableConfig | None = None) -> str:
    """A server's clients can write to the state, and a live browser is found by run id: so the id names its user."""
    run_id, signed_in = uuid.uuid4().hex[:_ID_LENGTH], _authenticated_user(config or {})
    return run_id if signed_in is None else _bind_to_user(run_id, signed_in)


def fork_family_id(state: Json, config: RunnableConfig) -> str | None:
    """An id that is the same whenever this place in the thread is replayed, if the state offers one."""
    configurable, message = config.get("configurable", {}), request_message(state)
    # The server never uses a thread's id twice, so there it marks the thread's first run. A host's graph may hold many.
    is_served_directly = "assistant_id" in configurable and "|" not in configurable.get("checkpoint_ns", "")
    place = (message and message.id) or state.get("run_id") or is_served_directly
    if not place or "thread_id" not in configurable:
        return None
    return hashlib.sha256(repr((str(configurable["thread_id"]), place)).encode()).hexdigest()[:_ID_LENGTH]


def require_owner(owner: str | None, run_id: str | None, config: RunnableConfig) -> None:
    """Before every node, since a resumed run does not pass through the first."""
    if (signed_in := _authenticated_user(config)) is None or owner is None:
        return
    if owner != signed_in or run_id != _bind_to_user(str(run_id)[:_ID_LENGTH], signed_in):
        raise InputError("This thread holds another user's run. Start a thread of your own.")


def _authenticated_user(config: RunnableConfig) -> str | None:
    """The server sets this key on every run, over whatever the client sent."""
    user = config.get("configurable", {}).get("langgraph_auth_user")
    if user is None:
        return None
    identity = user.get("identity") if isinstance(user, dict) else user.identity
    if identity in (None, ""):
        raise InputError("The server's authentication gave no identity, so there is no user to act for.")
    return str(identity)


def _bind_to_user(run_id: str, user: str) -> str:
    return run_id + hashlib.sha256(f"{run_id}{user}".encode(errors="surrogatepass")).hexdigest()[:_ID_LENGTH]
