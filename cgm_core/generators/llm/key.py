"""The key that a server is sent. OpenAI's key is never sent to anyone else's server."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

from schemas.errors import InputError

OWN_VARIABLE = "CGM_LLM_KEY"
OPENAI_VARIABLE = "OPENAI_API_KEY"

# These choose the account that an OpenAI key bills.
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Key(NamedTuple):
    secret: str  # empty where there is none
    headers: dict[str, str]
    advice: str  # for a server that refuses it

    def __repr__(self) -> str:
        return "Key(...)"

    def hide(self, text: str) -> str:
        return text.replace(self.secret, "[key]") if self.secret else text


def key_for(url: str) -> Key:
    is_openai = _is_openai(url)
    if is_openai and (secret := _read(OPENAI_VARIABLE)):
        account = {header: _read(name) for header, name in _OPENAI_HEADERS.items() if _read(name)}
        return Key(secret, _bearer(secret) | account, f"the key was read from {OPENAI_VARIABLE}")
    if secret := _read(OWN_VARIABLE):
        return Key(secret, _bearer(secret), f"the key was read from {OWN_VARIABLE}")
    if is_openai:
        return Key("", {}, f"no key was sent: set {OPENAI_VARIABLE}")
    advice = f"no key was sent: set {OWN_VARIABLE}, since {OPENAI_VARIABLE} goes only to OpenAI"
    return Key("", {}, advice)


def _is_openai(url: str) -> bool:
    """A gateway may serve several providers by path, so `OPENAI_BASE_URL` must match whole."""
    if url.rstrip("/") == os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/"):
        return True
    address = urlsplit(url)
    return address.scheme == "https" and f".{address.hostname}".endswith(".api.openai.com")


def _read(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{variable} holds a character that no key has")
    return value


def _bearer(secret: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {secret}"}
