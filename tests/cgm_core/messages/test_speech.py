"""The library, a DataFrame and a file give the same turns for the same messages."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest

from cgm_core.messages.arguments import as_dialogues
from cgm_core.messages.frames import with_rewrites
from pipelines.readers import read_dialogues
from schemas import Rewrite

CASES = [
    ({"role": "user", "content": "<think>a</think>b"}, "user", "<think>a</think>b"),
    ({"role": "assistant", "content": "<think>Asimov?</think>\nHerbert."}, "assistant", "Herbert."),
    ({"role": "user", "content": [{"type": "tool_result", "content": "3"}]}, "tool", "3"),
    ({"role": "user", "content": [{"guardContent": {"text": {"text": "Hi"}}}]}, "user", "Hi"),
    ({"role": "ai", "content": [{"type": "thinking", "text": "a"}, "b"]}, "assistant", "b"),
    ({"role": "model", "parts": [{"text": "a", "thought": True}, {"text": "b"}]}, "assistant", "b"),
    ({"type": "function_call_output", "output": "3"}, "tool", "3"),
    ({"type": "reasoning", "summary": []}, "system", ""),
    ({"type": "human", "content": "Hi"}, "user", "Hi"),
]


def test_the_library_and_a_file_agree(tmp_path):
    messages = [message for message, *_ in CASES]
    (path := tmp_path / "log.jsonl").write_text(json.dumps({"messages": messages}))
    for [turns] in as_dialogues([messages]), read_dialogues(path)[0]:
        assert [(turn.role, turn.text) for turn in turns] == [case[1:] for case in CASES]


@pytest.mark.parametrize(("message", "role", "text"), CASES[:5])
def test_a_frame_agrees(message, role, text):
    def shown(dialogues):
        [[turn]] = dialogues
        values = {"rewrite": turn.text, "reason": turn.role, "status": "skipped"}
        return [[Rewrite(dialogue_id="", turn_index=0, text="", **values)]]

    out = with_rewrites(pd.DataFrame([message | {"chat_id": 1}]), shown)
    assert (out["reason"][0], out["rewrite"][0]) == (role, text)


def test_parts_may_be_objects():
    parts = [SimpleNamespace(type="thinking", thinking="a"), SimpleNamespace(type="text", text="b")]
    [[turn]] = as_dialogues([[SimpleNamespace(role="assistant", content=parts)]])
    assert turn.text == "b"
