"""An OpenAI-compatible server on loopback, which answers as it is told to."""

import json
import threading
from collections.abc import Callable, Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self


class Call(NamedTuple):
    headers: dict[str, str]
    body: dict[str, Any]

    @property
    def data(self) -> dict[str, Any]:
        """The `history` and the `turn`."""
        return json.loads(self.body["messages"][-1]["content"])


class Response(NamedTuple):
    status: int
    body: bytes | Iterable[bytes]  # pieces are sent as they come
    headers: tuple[tuple[str, str], ...] = ()


def completion(content: Any, finish_reason: str = "stop", **more: Any) -> Response:
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return Response(200, json.dumps({"choices": [choice], **more}).encode())


class StandIn(ThreadingHTTPServer):
    """Serves while a `with` block lasts. `respond` gives the answer's text, or a whole response."""

    request_queue_size = 64

    def __init__(self, respond: Callable[[Call], str | Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.calls: list[Call] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call({name.lower(): value for name, value in self.headers.items()}, body)
        self.server.calls.append(call)
        answer = self.server.respond(call)
        status, content, headers = completion(answer) if isinstance(answer, str) else answer
        self.send_response(status)
        for header in ("Content-Type", "application/json"), *headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.writelines([content] if isinstance(content, bytes) else content)

    def log_message(self, *_: object) -> None:
        pass
