"""What the runners rely on, and Beam does not promise. Pass these before raising Beam's bound."""

import traceback

import apache_beam as beam
import pytest

from pipelines.runners import base
from schemas.errors import CheckpointError, DamagedPart, InputError, ModelError


def run_a_step_that_raises(fault):
    def step(_):
        raise fault

    with beam.Pipeline("FnApiRunner") as pipeline:
        _ = pipeline | beam.Create([1]) | beam.Map(step)


def test_beam_appends_the_steps_name_as_expected():
    with pytest.raises(InputError) as raised:
        run_a_step_that_raises(InputError("no text column"))
    assert str(raised.value) != "no text column"
    assert base._STEP.sub("", str(raised.value)) == "no text column"


def test_only_the_expected_loggers_repeat_a_fault(caplog):
    with pytest.raises(InputError):
        run_a_step_that_raises(InputError("no text column"))
    repeaters = {record.name for record in caplog.records if record.exc_info}
    assert repeaters and repeaters <= set(base._REPEATERS)


@pytest.mark.parametrize("kind", [InputError, CheckpointError, DamagedPart, ModelError])
def test_a_fault_is_found_in_a_workers_traceback(kind):
    """A worker in another process sends Beam its traceback as text."""
    with pytest.raises(kind) as raised:
        run_a_step_that_raises(kind("no text column"))
    sent = "".join(traceback.format_exception(raised.value, chain=False))
    with pytest.raises(kind, match="^no text column$"), base.original_faults():
        raise RuntimeError(f"the job failed:\n{sent}")
