"""One request to the server over HTTP, with its deadline and its retries."""

import json
import random
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import tenacity

from cgm_core.generators.llm.completion import Completion
from cgm_core.generators.llm.key import key_for
from cgm_core.generators.llm.throttle import Throttle
from schemas.errors import ModelError
from schemas.settings import RewriteSettings

# In seconds. The pause doubles, so the default eight retries outlast a quota for the minute.
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60
LONGEST_RETRY_AFTER = 120
# In multiples of `--llm-timeout`.
LONGEST_DEADLINE = 4

# With these the server speaks of itself or of the account, whatever was asked.
_STATUSES_OF_THE_SERVER = (401, 402, 404, 429, 503, 529)
_LONGEST_QUOTATION = 300


class RequestError(ModelError):
    """`may_be_the_turns` is set where other requests may still be answered."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        explanation: str = "",
        may_be_the_turns: bool = True,
        is_temporary: bool = False,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message)
        self.status, self.explanation, self.may_be_the_turns = status, explanation, may_be_the_turns
        self.is_temporary, self.retry_after = is_temporary, retry_after


class Transport:
    """Threads may share it. No error is chained, since a server's own words may quote the key."""

    def __init__(self, settings: RewriteSettings) -> None:
        self._url, self._timeout = str(settings.llm), settings.llm_timeout
        self._deadline = self._timeout
        self.key = key_for(self._url)
        self._throttle = Throttle(settings.llm_concurrency)
        self._client = httpx2.Client(
            headers=self.key.headers,
            limits=httpx2.Limits(max_connections=None),
            # The dialogues go to the address that the user gave, and no further.
            follow_redirects=False,
        )

    def post(self, body: dict[str, Any], retries: int, stop: threading.Event) -> Completion:
        """Once `stop` is set, nothing more is sent."""

        def sleep(seconds: float) -> None:
            stop.wait(seconds)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, RequestError) and error.is_temporary
            ),
            stop=tenacity.stop_after_attempt(1 + retries),
            wait=_pause,
            sleep=sleep,
            reraise=True,
        )
        return retrying(self._post_once, body, stop)

    def _post_once(self, body: dict[str, Any], stop: threading.Event) -> Completion:
        try:
            with self._throttle.slot():
                deadline = self._deadline
                if stop.is_set():
                    raise self._error("was not asked, as the run stopped", may_be_the_turns=False)
                return self._read(*self._exchange(body, deadline))
        except httpx2.ReadTimeout:
            self._throttle.slow_down()
            # A server drops its work when we hang up, so a slow one would never meet the deadline.
            self._deadline = min(2 * deadline, LONGEST_DEADLINE * self._timeout)
            what = f"gave no answer in {deadline:g} seconds (see --llm-timeout)"
            error = self._error(what, is_temporary=True)
        except (httpx2.HTTPError, httpx2.InvalidURL) as cause:
            what = f"cannot be reached: {self._quoted(cause)}"
            error = self._error(what, is_temporary=True, may_be_the_turns=False)
        raise error

    def _exchange(self, body: dict[str, Any], deadline: float) -> tuple[httpx2.Response, bytes]:
        """The client's time-out is for each read, and a reply that trickles would never meet it."""
        start, content = time.monotonic(), bytearray()
        url = f"{self._url.rstrip('/')}/chat/completions"
        with self._client.stream("POST", url, json=body, timeout=deadline) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if time.monotonic() - start > deadline:
                    raise httpx2.ReadTimeout("the reply is past its deadline")
        if time.monotonic() - start < self._timeout / 3:
            self._throttle.speed_up()
        return response, bytes(content)

    def _read(self, response: httpx2.Response, content: bytes) -> Completion:
        told: Any = content.decode(errors="replace")
        with suppress(ValueError):
            told = json.loads(content)
        if not response.is_success:
            raise self._refusal(response.status_code, told, response.headers)
        completion = Completion()
        with suppress(ValueError):
            completion = Completion.model_validate(told)
        if failure := completion.failure:
            code = failure.get("code") if isinstance(failure, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else response.status_code
            raise self._refusal(status, failure, response.headers)
        if completion.choices is None:
            raise self._error("did not answer with a chat completion")
        return completion

    def _refusal(self, status: int, told: Any, headers: httpx2.Headers) -> RequestError:
        """Status 200 stands for an error in the body that gives no status of its own."""
        explanation, wait = self._quoted(_explanation(told)), _retry_after(headers)
        what = f"answered {'with an error' if status == 200 else status}: {explanation}"
        if status in (401, 403):
            what += f" ({self.key.advice})"
        if status == 404:
            what += " (check --llm-model; --llm often ends in /v1)"
        if wait > LONGEST_RETRY_AFTER:
            what += f" (Retry-After: {wait:.0f})"
        is_temporary = status in (200, 408, 409, 429) or status >= 500
        return self._error(
            what,
            status=status,
            explanation=explanation,
            may_be_the_turns=status not in _STATUSES_OF_THE_SERVER,
            is_temporary=is_temporary and wait <= LONGEST_RETRY_AFTER,
            retry_after=wait,
        )

    def _error(self, what: str, **details: Any) -> RequestError:
        return RequestError(f"the LLM at {self._url} {what}", **details)

    def _quoted(self, told: object) -> str:
        return " ".join(self.key.hide(str(told)).split())[:_LONGEST_QUOTATION]


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, RequestError) and error.retry_after:
        return error.retry_after
    doubling = tenacity.wait_exponential(multiplier=FIRST_PAUSE, max=LONGEST_PAUSE)
    return doubling(state) * random.uniform(1, 1.25)


def _retry_after(headers: httpx2.Headers) -> float:
    """In seconds; 0 where the server names no time."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return 0


def _explanation(told: Any) -> Any:
    """The message in an error's body. Gemini wraps the body in a list."""
    if isinstance(told, list) and len(told) == 1:
        return _explanation(told[0])
    if isinstance(told, dict) and (inner := told.get("error") or told.get("message")):
        return _explanation(inner)
    return told
