"""An OpenAI-compatible server: learning which requests it takes, and asking it for a rewrite."""

import json
import threading

from cgm_core.generators.llm import answers, prompt
from cgm_core.generators.llm.completion import Completion, Usage
from cgm_core.generators.llm.dialect import Dialect
from cgm_core.generators.llm.reply import Flaw, Reply
from cgm_core.generators.llm.transport import RequestError, Transport
from cgm_core.generators.llm.waste import MORE_ROOM, WasteWatch
from schemas import Example
from schemas.errors import InputError, ModelError
from schemas.settings import Policy, RewriteSettings

# A wrong address should be told in a second or two.
RETRIES_OF_THE_CHECK = 2

# A made-up dialogue, so that trying a server sends none of the user's text.
_PROBE = Example(("I bought a lamp.", "Good."), "Is it dimmable?", (True, False))


class Server:
    """Threads may share it. Its first request learns the dialect, which it then keeps to."""

    def __init__(self, settings: RewriteSettings) -> None:
        self._settings, self._transport = settings, Transport(settings)
        self.dialect: Dialect | None = None
        self._learning = threading.Lock()
        self.waste = WasteWatch(str(settings.llm_model))

    def check(self) -> None:
        retries = min(self._settings.llm_retries, RETRIES_OF_THE_CHECK)
        try:
            self.dialect = self._learn(retries, threading.Event())
        except ModelError as error:
            raise InputError(str(error)) from None

    def ask(self, example: Example, policy: Policy, stop: threading.Event) -> Reply:
        """Raises `ModelError` where the fault is the server's, and so every turn's."""
        try:
            return self._ask(example, policy, stop)
        except RequestError as error:
            # A fault on a remote worker is recognised by the name of its class.
            raise ModelError(str(error)) from None

    def _ask(self, example: Example, policy: Policy, stop: threading.Event) -> Reply:
        retries = self._settings.llm_retries
        with self._learning:
            dialect = self.dialect = self.dialect or self._learn(retries, stop)
        messages = prompt.messages(example, policy, dialect.asks_for_edits)
        try:
            completion = self._post(messages, example.text, dialect, retries, stop)
        except RequestError as error:
            if not error.may_be_the_turns:
                raise
            # Some servers say 400 or 403 to everything once the credit is spent.
            self._probe(dialect, 0 if error.is_temporary else retries, stop)
            why = error.explanation or str(error)
            return Reply(str(self._settings.llm), None, why_declined=why)
        return self._reply(completion, messages, example.text, dialect)

    def _learn(self, retries: int, stop: threading.Event) -> Dialect:
        """Each step changes one field, and none is undone, so the steps are few."""
        dialect = Dialect(json.loads(self._settings.llm_options or "{}"))
        while True:
            try:
                completion = self._probe(dialect, retries, stop)
            except RequestError as error:
                is_invalid = error.status in (400, 422)
                may_name_a_field = is_invalid or error.status in (500, 501)
                changed = dialect.after_refusal(error.explanation, may_guess=is_invalid)
                if not (may_name_a_field and changed):
                    raise
            else:
                if not (changed := self._after_answer(dialect, completion)):
                    return dialect
            dialect = changed

    def _after_answer(self, dialect: Dialect, completion: Completion) -> Dialect | None:
        """The dialect to try next, or None where this one works."""
        thoughts, answer = answers.split_thoughts(completion.text, _PROBE.text)
        is_cut_off = completion.is_cut_off or answer is None
        if (is_cut_off or thoughts or completion.has_reasoning) and (
            changed := dialect.after_reasoning()
        ):
            return changed
        if answers.edits_in(answer or "") is None and (changed := dialect.in_plain_text()):
            return changed
        model = self._settings.llm_model
        if is_cut_off:
            raise ModelError(f"{model} ran out of tokens before it answered; {MORE_ROOM}")
        if completion.is_filtered or not answer:
            raise ModelError(f"{model} gave an empty answer to a harmless, made-up dialogue")
        return None

    def _probe(self, dialect: Dialect, retries: int, stop: threading.Event) -> Completion:
        messages = prompt.messages(_PROBE, self._settings.policy, dialect.asks_for_edits)
        return self._post(messages, _PROBE.text, dialect, retries, stop)

    def _post(
        self,
        messages: prompt.Messages,
        text: str,
        dialect: Dialect,
        retries: int,
        stop: threading.Event,
    ) -> Completion:
        body = {"model": self._settings.llm_model, "messages": messages, **dialect.fields(text)}
        return self._transport.post(body, retries, stop)

    def _reply(
        self, completion: Completion, messages: prompt.Messages, text: str, dialect: Dialect
    ) -> Reply:
        usage, key = completion.usage or Usage(), self._transport.key
        reply = Reply(
            str(self._settings.llm),
            None,
            prompt_tokens=usage.prompt_tokens or prompt.prompt_tokens(messages),
            answer_tokens=usage.completion_tokens or prompt.tokens_in(completion.text),
            is_estimate=not usage.prompt_tokens,
        )
        if completion.is_filtered:
            return reply._replace(why_declined="by a content filter")
        rewrite, flaw = _rewrite_in(completion, text, dialect.asks_for_edits)
        # A gateway may tell of a bad key in the answer's place. A made-up key may be a mere word.
        if not any(key.secret.lower() in message["content"].lower() for message in messages):
            rewrite = key.hide(rewrite)
        return reply._replace(text=prompt.encodable(rewrite), ended=not flaw, flaw=flaw)


def _rewrite_in(completion: Completion, text: str, as_edits: bool) -> tuple[str, Flaw | None]:
    """Where the answer holds no rewrite, the text comes back as it was, with the flaw."""
    _, answer = answers.split_thoughts(completion.text, text)
    read = answers.edited if as_edits else answers.unwrapped
    rewrite = read(answer, text) if answer else ""
    if completion.is_cut_off or answer is None:
        return rewrite or text, "cut off"
    if rewrite is None:
        return text, "unreadable"
    return (rewrite, None) if rewrite else (text, "empty")


def check_server(settings: RewriteSettings) -> None:
    """Where an LLM is named, refuse a wrong address, key or model before the long work."""
    if settings.llm:
        Server(settings).check()
