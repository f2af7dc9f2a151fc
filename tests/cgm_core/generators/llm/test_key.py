"""Which key goes where. No request is made."""

import pytest

from cgm_core.generators.llm.key import key_for
from schemas.errors import InputError


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openais")
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/openai/v1/")
    monkeypatch.setenv("CGM_LLM_KEY", "own\n")
    monkeypatch.delenv("OPENAI_PROJECT_ID", raising=False)


@pytest.mark.parametrize(
    "url",
    [
        "https://api.openai.com/v1",
        "https://eu.api.openai.com/v1/",
        "https://gateway.example/openai/v1",
    ],
)
def test_openai_gets_its_own_key(url, monkeypatch):
    assert key_for(url).headers == {"Authorization": "Bearer openais", "OpenAI-Organization": "org"}
    monkeypatch.delenv("OPENAI_API_KEY")
    assert key_for(url).headers == {"Authorization": "Bearer own"}


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost:11434/v1",
        "http://api.openai.com/v1",
        "https://api.openai.com.example/v1",
        "https://other.example/api.openai.com",
        "https://gateway.example/another/v1",
    ],
)
def test_no_other_server_gets_anything_of_openais(url, monkeypatch):
    assert key_for(url).headers == {"Authorization": "Bearer own"}
    monkeypatch.delenv("CGM_LLM_KEY")
    assert key_for(url).headers == {}


def test_a_key_that_no_header_can_hold_is_refused_unquoted(monkeypatch):
    monkeypatch.setenv("CGM_LLM_KEY", "one\ntwo")
    with pytest.raises(InputError, match="^CGM_LLM_KEY holds a character that no key has$"):
        key_for("http://localhost/v1")
