"""A scripted OpenAI-compatible endpoint on loopback.

    with model_server(policy=[{"actions": [...]}, {"then": "finish"}], checker=agreeing("Saved")) as server:
        Agent(**server.settings).run(...)
    server.asked("policy")[0].user

A script is named for a role, or for the class of a reply's schema; `default` takes the rest. It is a reply, a list of
replies (the last one repeats) or a function of the `Asked`. A reply is a dict (sent as JSON; fields with defaults may
be left out), a text, a `Completion` or a `Failure`. With no script the model refuses, so the role falls back.
"""

import json
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from support.pages import Hit, serve

ROLE_OF_SCHEMA = {
    "Ranking": "reranker",
    "ExtractorReply": "extractor",
    "ExtractorReplyWithSkill": "extractor",
    "Statements": "extractor",
    "PlannerReply": "planner",
    "PolicyReply": "policy",
    "CheckerReply": "checker",
}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Completion:
    content: str | None = None
    finish_reason: str = "stop"
    refusal: str | None = None
    usage: dict | None = field(default_factory=USAGE.copy)
    delay: float = 0


@dataclass
class Failure:
    status: int
    message: str = "It went wrong."
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass
class Asked:
    hit: Hit
    body: dict
    time: float = field(default_factory=time.monotonic)

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")

    @property
    def role(self):
        return ROLE_OF_SCHEMA.get(self.schema, self.schema)

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def user(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[0]["text"]

    def element(self, name):
        """The number of the first control on the page whose name holds this text."""
        found = re.search(rf"\[(\d+)\][^\[\n]*{re.escape(name)}", self.user.rpartition("<page>")[2])
        assert found, f"no control {name!r} in:\n{self.user}"
        return int(found[1])

    @property
    def to_judge(self):
        """The ids of the checks that a checker's prompt asks about."""
        listed = re.search(r"^To judge:\n((?:\S+ = .*\n|task:\w+\n)+)", self.user, re.MULTILINE)
        return [line.split()[0] for line in listed[1].splitlines()]

    def alias(self, text):
        """The aliases of the events, habits, pages or candidates whose lines hold this text."""
        return re.findall(rf"^([a-z]\d+) .*{re.escape(text)}", self.user, re.MULTILINE)


def agreeing(*quotes, reason="I did it."):
    """A checker's script that says yes to everything, with the same quotes."""
    verdict = {"quotes": quotes, "reason": reason, "holds": "yes"}
    return lambda asked: {"verdicts": [{"id": id, **verdict} for id in asked.to_judge]}


@dataclass
class ModelServer:
    scripts: dict
    url: str = ""
    requests: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    @property
    def settings(self):
        return {"model": "scripted", "openai_base_url": self.url, "openai_api_key": "test-key"}

    @property
    def env(self):
        return {"ASUSUAL_MODEL": "scripted", "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "test-key"}

    def asked(self, name):
        return [asked for asked in self.requests if name in (asked.role, asked.schema)]

    def answer(self, hit):
        asked = Asked(hit, json.loads(hit.body))
        self.requests.append(asked)
        name = next((name for name in (asked.schema, asked.role) if name in self.scripts), "default")
        reply = self.scripts.get(name, Completion(refusal="Nothing is scripted."))
        if isinstance(reply, list):
            self.scripts[name] = reply[1:] or reply
            reply = reply[0]
        try:
            return _response(reply(asked) if callable(reply) else reply)
        except Exception as error:
            self.errors.append(error)
            return _response(Completion(refusal="The script failed."))


def _response(reply):
    as_json = {"Content-Type": "application/json"}
    if isinstance(reply, tuple):
        return reply
    if isinstance(reply, Failure):
        # The SDK would otherwise back off for up to seconds.
        headers = as_json | (reply.headers or {"retry-after-ms": "1"})
        return reply.status, headers, json.dumps({"error": {"message": reply.message, "code": reply.code}})
    if not isinstance(reply, Completion):
        reply = Completion(reply if isinstance(reply, str) else json.dumps(reply))
    time.sleep(reply.delay)
    message = {"role": "assistant", "content": reply.content, "refusal": reply.refusal}
    choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice]}
    return 200, as_json, json.dumps(body | {"usage": reply.usage})


@contextmanager
def model_server(path="/v1", **scripts):
    server = ModelServer(scripts)
    with serve({f"{path}/chat/completions": server.answer}) as served:
        server.url = served.url + path
        yield server
    if server.errors:
        raise server.errors[0]
