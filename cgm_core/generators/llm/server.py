"""Requests to an OpenAI-compatible server. Nothing else reads the key, or reaches the network."""

import json
import os
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from cgm_core.generators.llm import prompt
from schemas import Example
from schemas.errors import InputError, ModelError
from schemas.settings import RewriteSettings

KEY_VARIABLE = "OPENAI_API_KEY"
# For a server that does not count. Other scripts take more bytes a character, and more tokens.
BYTES_A_TOKEN = 4
TOKENS_BEYOND_THE_TURN = 128
# A wrong address should be told in a second or two.
RETRIES_OF_THE_CHECK = 2

_PROBE = Example(("I bought a lamp.", "Good."), "Is it dimmable?", (True, False))
# These may be the request's own fault: too long for the context, or against a content filter.
_DECLINING = (400, 413, 422)
_KEY_HINT = f" (the key is read from {KEY_VARIABLE})"
_HINTS = {401: _KEY_HINT, 403: _KEY_HINT, 404: " (check --llm-model; --llm often ends in /v1)"}
_LONGEST_QUOTATION = 300


class Reply(NamedTuple):
    server: str
    text: str | None  # None where the server declined the request
    ended: bool = False
    prompt_tokens: int = 0
    answer_tokens: int = 0
    is_estimate: bool = False  # the server gave no count of tokens


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    """The `openai` package passes on whatever came with status 200, a web page included."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Declined(ModelError):
    pass


class Server:
    """Threads may share it. The `openai` package does the retries, and honours `Retry-After`."""

    def __init__(self, settings: RewriteSettings) -> None:
        try:
            import openai
        except ImportError:
            raise InputError("--llm needs the openai package: pip install 'cgm[llm]'") from None
        self._settings = settings
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has")
        self._client = openai.OpenAI(
            base_url=settings.llm,
            api_key=self._key or "none",
            timeout=settings.llm_timeout,
            max_retries=settings.llm_retries,
            # The dialogues go to the address that the user gave, and no further.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def check(self) -> None:
        """One request, with none of the user's text in it."""
        try:
            reply = self._probe(min(self._settings.llm_retries, RETRIES_OF_THE_CHECK))
        except ModelError as error:
            raise InputError(str(error)) from None
        if not reply.ended and not reply.text:
            raise InputError(
                f"{self._settings.llm_model} ran out of tokens before it answered; "
                """if it reasons first, give --llm-options '{"max_tokens": 4000}'"""
            )

    def ask(self, messages: prompt.Messages, text: str) -> Reply:
        """Raises `ModelError` where the fault is the server's, and so every turn's."""
        try:
            return self._complete(messages, text, self._settings.llm_retries)
        except _Declined:
            # Some servers say 400 to everything once the credit is spent.
            try:
                self._probe(self._settings.llm_retries)
            except ModelError as error:
                raise ModelError(str(error)) from None
            return Reply(str(self._settings.llm), None)

    def _probe(self, retries: int) -> Reply:
        return self._complete(prompt.messages(_PROBE, self._settings.policy), _PROBE.text, retries)

    def _complete(self, messages: prompt.Messages, text: str, retries: int) -> Reply:
        options = {"temperature": 0, "max_tokens": TOKENS_BEYOND_THE_TURN + _bytes_in(text)}
        options |= json.loads(self._settings.llm_options or "{}")
        body = {name: value for name, value in options.items() if value is not None}
        completion = self._post(messages, body, retries)
        choice, usage = completion.choices[0], completion.usage or _Usage()
        answer = choice.message.content or choice.message.refusal or ""
        # A gateway may tell of a bad key in the answer's place. A made-up key may be a mere word.
        if not any(self._key.lower() in message["content"].lower() for message in messages):
            answer = answer.replace(self._key, "[key]")
        return Reply(
            str(self._settings.llm),
            prompt.rewrite_in(answer, text),
            ended=choice.finish_reason not in ("length", "content_filter"),
            prompt_tokens=usage.prompt_tokens or prompt_tokens(messages),
            answer_tokens=usage.completion_tokens or tokens_in(answer),
            is_estimate=not usage.prompt_tokens,
        )

    def _post(self, messages: Any, options: dict[str, Any], retries: int) -> _Completion:
        """No error is chained: a server's own words may quote the key."""
        import openai

        chat = self._client.with_options(max_retries=retries).chat
        try:
            response = chat.completions.with_raw_response.create(
                model=str(self._settings.llm_model), messages=messages, extra_body=options
            )
            return _Completion.model_validate(json.loads(response.content))
        except openai.APIStatusError as error:
            status = error.status_code
            told = error.body.get("message") if isinstance(error.body, dict) else None
            what = f"answered {status}: {self._quoted(told or error.body or '')}"
            fault = _Declined if status in _DECLINING else ModelError
            what += _HINTS.get(status, "")
            if wait := error.response.headers.get("retry-after"):
                what += f" (Retry-After: {self._quoted(wait)})"
        except openai.APITimeoutError:
            fault, what = ModelError, f"gave no answer in {self._settings.llm_timeout:g} seconds"
        except openai.APIError as error:
            fault, what = ModelError, f"cannot be reached: {self._quoted(error.__cause__ or error)}"
        except (ValidationError, json.JSONDecodeError, UnicodeDecodeError):
            fault, what = ModelError, "did not answer with a chat completion"
        raise fault(f"the LLM at {self._settings.llm} {what}")

    def _quoted(self, told: object) -> str:
        hidden = str(told).replace(self._key, "[key]") if self._key else str(told)
        return " ".join(hidden.split())[:_LONGEST_QUOTATION]


def check_server(settings: RewriteSettings) -> None:
    """Where an LLM is named, refuse a wrong address, key or model before the long work."""
    if settings.llm:
        Server(settings).check()


def tokens_in(text: str) -> int:
    return -(-_bytes_in(text) // BYTES_A_TOKEN)


def prompt_tokens(messages: prompt.Messages) -> int:
    """A message's role and marks take about four."""
    return sum(4 + tokens_in(message["content"]) for message in messages)


def _bytes_in(text: str) -> int:
    return len(text.encode(errors="replace"))
