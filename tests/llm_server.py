"""A mock LLM that knows the copy task of `tiny.dialogue`."""

import json
import re
import threading

from cgm_core.generators.llm.server import Server
from schemas import Example
from schemas.settings import RewriteSettings
from tests.stand_in import Response, StandIn, completion

PROBE = "Is it dimmable?"
WHO = Example(("I met Bo today.",), "Who is that?")
USAGE = {"prompt_tokens": 100, "completion_tokens": 7}


def copying(call):
    """Names the friend, and in a way that the tiny checkpoint never does."""
    met = re.search(r"I met (\w+)", json.dumps(call.data["history"]))
    turn = call.data["turn"]
    named = f"that {met[1]}" if met else "that"
    if "response_format" not in call.body:
        return completion(turn.replace("that", named), usage=USAGE)
    edits = [{"find": "that", "replace": named}] if "that" in turn else []
    return completion(json.dumps({"edits": edits}), usage=USAGE)


def error(status, message="no", **headers):
    body = json.dumps({"error": {"message": message}}).encode()
    return Response(status, body, tuple((k.replace("_", "-"), v) for k, v in headers.items()))


def after_the_check(respond):
    return lambda call: copying(call) if call.data["turn"] == PROBE else respond(call)


def server(llm, **settings):
    return Server(RewriteSettings(**llm.settings | {"llm_retries": 0} | settings))


def ask(client, stop=None):
    return client.ask(WHO, "full", stop or threading.Event())


class MockLLM(StandIn):
    def __init__(self):
        super().__init__(copying)
        self.settings = {"llm": self.url, "llm_model": "mock"}
        self.flags = ["--llm", self.url, "--llm-model", "mock"]

    @property
    def asked(self):
        """The data of each request but the checks."""
        return [call.data for call in self.calls if call.data["turn"] != PROBE]

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""
