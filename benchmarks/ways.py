"""The ways to rewrite one turn that `comparison` puts side by side."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cgm_core import Rewrite, Rewriter, Turn
from cgm_core.candidates import Candidate
from cgm_core.checkpoint.contents import locate
from cgm_core.generators.llm import answers, prompt
from cgm_core.generators.llm.generator import LLMGenerator
from cgm_core.generators.llm.ledger import Ledger
from cgm_core.generators.llm.server import Server
from cgm_core.generators.llm.transport import Transport
from cgm_core.kernels.precision import choose_device
from cgm_core.rewriting.history import History
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.referral import Referral, Referred
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.verification.examination import Examiner
from pipelines import files
from schemas import Example
from schemas.errors import InputError
from schemas.settings import RewriteSettings

CONDENSE = """\
Below are a conversation and a follow-up question. Rephrase the follow-up as one standalone \
question, in its own language, that can be understood without the conversation. Do not answer it.

Conversation:
{history}

Follow-up question: {text}
Standalone question:"""

_OPEN = Outcome("unchanged", "unresolved")


class Sampled(NamedTuple):
    """Every way gets the earlier turns as they were typed, so no other turn has to be sent."""

    earlier: Sequence[Turn]
    turn: Turn  # with no reference, like the earlier ones
    reference: str


class Timed(NamedTuple):
    row: Rewrite
    seconds: float


Way = Callable[[Sampled], Timed]


class Ways:
    """Models are loaded, and the server is tried, only when a turn needs them, and untimed."""

    def __init__(self, model: str | None, settings: RewriteSettings, replies: Path) -> None:
        self._model, self._settings, self._replies = model, settings, replies

    def local(self, sampled: Sampled) -> Timed:
        rewriter, start = self._rewriter, time.perf_counter()
        earlier = {sampled.turn.dialogue_id: list(map(_OPEN.row, sampled.earlier))}
        [[row]] = rewriter.rewrite_dialogues([[sampled.turn]], earlier=earlier)
        return Timed(row, time.perf_counter() - start)

    def edits(self, sampled: Sampled) -> Timed:
        return self._checked(sampled, lambda job: self._ask(job, as_edits=True))

    def text(self, sampled: Sampled) -> Timed:
        return self._checked(sampled, lambda job: self._ask(job, as_edits=False))

    def references(self, sampled: Sampled) -> Timed:
        """As if an LLM answered with the reference: what the checks cost a perfect one."""

        def answer(job: Referred) -> dict[str, Any]:
            edits = job.focus.narrow(find_edits(sampled.turn.text, sampled.reference))
            return {"text": apply_edits(job.focus.text, edits), "ended": True, "seconds": 0}

        return self._checked(sampled, answer)

    def condense(self, sampled: Sampled) -> Timed:
        """With the history that our prompt has. As in a RAG framework, nothing is checked."""
        turn = sampled.turn
        example = self._referral.llm.fit(self._history(sampled).uncut(turn.text, turn.role))
        messages = [{"role": "user", "content": _condensing(example)}]

        def ask() -> dict[str, Any]:
            fields = self._text_server.dialect.fields(turn.text)
            body = {"model": self._settings.llm_model, "messages": messages, **fields}
            start = time.perf_counter()
            said = self._transport.post(body, self._settings.llm_retries, threading.Event()).text
            answer = answers.split_thoughts(said, turn.text).answer or turn.text
            text = prompt.encodable(answers.unwrapped(answer, turn.text))
            return {"text": text, "seconds": time.perf_counter() - start}

        reply = self._kept(messages, ask)
        status = "unchanged" if reply["text"] == turn.text else "rewritten"
        return Timed(replace(Outcome(status).row(turn), rewrite=reply["text"]), reply["seconds"])

    def _checked(self, sampled: Sampled, answer: Callable[[Referred], dict[str, Any]]) -> Timed:
        """What `--llm` makes of a turn that the local model left open."""
        job = self._referral.begin(sampled.turn, self._history(sampled), _OPEN)
        if job is None:
            return Timed(_OPEN.row(sampled.turn), 0)
        reply, outcome, start = answer(job), _OPEN, time.perf_counter()
        if reply["text"] is not None:
            candidate = Candidate(reply["text"], probabilities=(), ended=reply["ended"])
            [outcome] = self._referral.conclude([(job, (candidate,))])
        return Timed(outcome.row(sampled.turn), reply["seconds"] + time.perf_counter() - start)

    def _ask(self, job: Referred, as_edits: bool) -> dict[str, Any]:
        example, policy = job.request.example, self._settings.policy

        def ask() -> dict[str, Any]:
            server = self._edits_server if as_edits else self._text_server
            start = time.perf_counter()
            reply = server.ask(example, policy, threading.Event())
            return reply._asdict() | {"seconds": time.perf_counter() - start}

        return self._kept(prompt.messages(example, policy, as_edits), ask)

    def _kept(self, messages: prompt.Messages, ask: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """By the request alone, so that other checks or another verifier ask nothing again."""
        request = json.dumps([self._settings.llm_model, self._settings.llm_options, messages])
        path = str(self._replies / f"{hashlib.sha256(request.encode()).hexdigest()[:32]}.json")
        if not files.exists(path):
            files.write_json(path, ask())
        return files.read_json(path)

    def _history(self, sampled: Sampled) -> History:
        shape = self._checkpoint.config.generator
        history = History(shape.window, "raw", shape.focus)
        for turn in sampled.earlier:
            history.add(turn)
        return history

    @cached_property
    def _rewriter(self) -> Rewriter:
        return Rewriter.load(self._model)

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        checkpoint = Checkpoint.load(locate(self._model), with_generator=False, as_stored=True)
        checkpoint.prepare(choose_device("auto"), "auto")
        return checkpoint

    @cached_property
    def _referral(self) -> Referral:
        examiner = Examiner(self._checkpoint.config.faithfulness, self._checkpoint.verifier)
        llm = LLMGenerator(Server(self._settings), self._settings, Ledger(None))
        return Referral(llm, self._settings, examiner)

    @cached_property
    def _transport(self) -> Transport:
        return Transport(self._settings)

    @cached_property
    def _edits_server(self) -> Server:
        server = Server(self._settings)
        server.check()
        if not server.dialect.asks_for_edits:
            raise InputError(f"{self._settings.llm_model} gives no JSON: leave the way edits out")
        return server

    @cached_property
    def _text_server(self) -> Server:
        options = json.loads(self._settings.llm_options or "{}") | {"response_format": None}
        server = Server(self._settings.model_copy(update={"llm_options": json.dumps(options)}))
        server.check()
        return server


def _condensing(example: Example) -> str:
    speakers = ("User" if own else "Assistant" for own in example.own)
    lines = (f"{who}: {said}" for who, said in zip(speakers, example.history, strict=True))
    told = CONDENSE.format(history="\n".join(lines), text=example.text)
    # A server reads "<|im_end|>" as the end of the message.
    return prompt.encodable(told).replace("<|", "< |")
