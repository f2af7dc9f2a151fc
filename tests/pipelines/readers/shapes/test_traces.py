import pytest

from pipelines.readers import ReadSettings
from pipelines.readers.discovery.planning import plan_reading
from schemas.errors import InputError
from tests.pipelines.products import SPOKEN
from tests.pipelines.traces import SESSION_ON_ROOTS, TRACES


@pytest.mark.parametrize("name", TRACES)
def test_traces_give_each_turn_once(said, caplog, name):
    assert said(name, TRACES[name]) == [SPOKEN]
    assert not caplog.text


def test_the_calls_can_be_read_in_place_of_the_roots(said):
    found = said("log.jsonl", TRACES["langfuse_roots.jsonl"], format="spans")
    assert found[0][0].startswith("user: Context:")


@pytest.mark.parametrize("step", [1, -1])
def test_a_session_that_only_the_root_names_reaches_its_calls(read, step):
    turns, _ = read("log.jsonl", SESSION_ON_ROOTS[::step])
    assert [f"{turn.role}: {turn.text}" for turn in turns] == SPOKEN
    assert {turn.dialogue_id for turn in turns} == {"c"}


def test_such_a_file_is_not_divided(write):
    assert len(plan_reading([write("log.jsonl", SESSION_ON_ROOTS)], ReadSettings(), 100)) == 1


def test_another_log_is_no_trace(said):
    with pytest.raises(InputError, match="no span of OpenTelemetry"):
        said("log.jsonl", [{"chat_id": 1, "text": "a"}], format="spans")


def test_spans_that_did_not_capture_their_messages_get_a_warning(said, caplog):
    assert said("log.jsonl", [{"attributes": {"gen_ai.operation.name": "chat"}}]) == []
    assert "nobody speaks" in caplog.text
