import io
from types import SimpleNamespace

from rich.console import Console

from pipelines.cli.training_bars import TrainingBars


def test_a_log_file_gets_a_line_every_half_minute():
    clock, log = SimpleNamespace(seconds=0), io.StringIO()
    with TrainingBars(Console(file=log, get_time=lambda: clock.seconds)) as bars:
        for step in range(8):
            clock.seconds = 10 * step
            bars.show("gate", SimpleNamespace(step=step, steps=63, loss=0.5, dev_loss=None))
        assert log.getvalue().splitlines() == [
            "gate, step 3 of 63: loss 0.500, 10.0 min left",
            "gate, step 6 of 63: loss 0.500, 9.5 min left",
        ]
