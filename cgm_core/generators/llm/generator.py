"""The LLM as a generator: its queue works on threads, while the local model works on."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from queue import SimpleQueue
from typing import NamedTuple

from torch import device

from cgm_core.candidates import Candidate
from cgm_core.generators.llm import prompt
from cgm_core.generators.llm.ledger import Ledger
from cgm_core.generators.llm.reply import Reply
from cgm_core.generators.llm.server import Server
from cgm_core.generators.protocol import Answer, Answers, Request
from schemas import Example
from schemas.settings import RewriteSettings

# In characters. With six utterances and the opening, a prompt fits a context of 4,096 tokens.
LONGEST_TURN = 2_000
LONGEST_UTTERANCE = 1_000
LONGEST_LAST_UTTERANCE = 3_000


class Unanswered(Exception):
    """The request was over the cap, or the server declined it."""


class LLMGenerator:
    kind = "llm"

    def __init__(self, server: Server, settings: RewriteSettings, ledger: Ledger) -> None:
        self._server, self._concurrency, self.ledger = server, settings.llm_concurrency, ledger

    def fit(self, example: Example) -> Example:
        """A turn mostly points into the utterance just before it, so that one keeps more."""
        earlier = [_shortened(said, LONGEST_UTTERANCE) for said in example.history[:-1]]
        last = [_shortened(said, LONGEST_LAST_UTTERANCE) for said in example.history[-1:]]
        return replace(example, history=(*earlier, *last))

    def takes(self, example: Example) -> bool:
        return len(example.text) <= LONGEST_TURN

    def is_visible(self, word: str) -> bool:
        return True

    def prepare(self, where: device, precision: str) -> None:
        """The server has its own."""

    def queue(self, beams: int = 1, edits_only: bool = False) -> "LLMQueue":
        return LLMQueue(self._server, self.ledger, self._concurrency)


class _Arrival(NamedTuple):
    request: Request
    reply: Reply | Exception
    is_stored: bool = False


class LLMQueue:
    """Close it when done. `advance` raises if the server is down or its replies are useless."""

    hungry = True

    def __init__(self, server: Server, ledger: Ledger, concurrency: int) -> None:
        self._server, self._ledger = server, ledger
        self._threads = ThreadPoolExecutor(concurrency, thread_name_prefix="llm")
        self._arrived: SimpleQueue[_Arrival] = SimpleQueue()
        self._stopped = threading.Event()

    @property
    def ready(self) -> bool:
        """Whether `advance` would return at once."""
        return not self._arrived.empty()

    def submit(self, request: Request) -> None:
        """A reply is stored under the plain request, whichever form the server is asked in."""
        messages = prompt.messages(request.example, request.policy or "full")
        key = hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:32]
        tokens = prompt.prompt_tokens(messages) + prompt.tokens_in(request.example.text)
        if reply := self._ledger.find(key):
            self._arrived.put(_Arrival(request, reply, is_stored=True))
        elif self._ledger.admit(tokens):
            self._threads.submit(self._fetch, request, key)
        else:
            self._arrived.put(_Arrival(request, Unanswered()))

    def advance(self) -> Answers:
        """Wait for one answer, and take any others that have come."""
        answers = [self._answer(*self._arrived.get())]
        while self.ready:
            answers.append(self._answer(*self._arrived.get()))
        return answers

    def close(self) -> None:
        """Requests that are under way are paid for, so their replies are awaited and kept."""
        self._stopped.set()
        self._threads.shutdown(cancel_futures=True)

    def _fetch(self, request: Request, key: str) -> None:
        try:
            reply = self._server.ask(request.example, request.policy or "full", self._stopped)
            self._ledger.keep(key, reply)
            self._arrived.put(_Arrival(request, reply))
        except Exception as error:
            # The first error is queued before the stop causes others.
            self._arrived.put(_Arrival(request, error))
            self._stopped.set()

    def _answer(
        self, request: Request, reply: Reply | Exception, is_stored: bool
    ) -> tuple[Request, Answer]:
        if isinstance(reply, Unanswered):
            return request, reply
        if isinstance(reply, Exception):
            raise reply
        self._ledger.count(reply)
        # A resumed run must be able to get past a stretch of turns that were declined.
        if not (is_stored and reply.text is None):
            self._server.waste.note(reply)
        if reply.text is None:
            return request, Unanswered()
        return request, (Candidate(reply.text, probabilities=(), ended=reply.ended),)


def _shortened(said: str, most: int) -> str:
    """The start names the subject, and the end holds the question."""
    if len(said) <= most:
        return said
    return f"{said[: most * 3 // 4]} … {said[-most // 4 :]}"
