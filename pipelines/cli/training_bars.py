"""Training's progress: a bar for each model, and a line for each measurement of the dev loss.

A file cannot show a bar, and gets a line now and then.
"""

from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console

from pipelines.run.progress import LOG_SECONDS, duration

if TYPE_CHECKING:
    from cgm_core.training.loop import Progress


class TrainingBars(bars.Progress):
    def __init__(self, console: Console) -> None:
        super().__init__(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[loss]}"),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            console=console,
            speed_estimate_period=300,
        )
        self._bars: dict[str, bars.TaskID] = {}
        self._dev_losses: dict[str, float | None] = {}
        self._logged = self.get_time()

    def __enter__(self) -> "TrainingBars":
        """The display starts with the first bar, so that an early error is printed alone."""
        return self

    def __exit__(self, *error: object) -> None:
        if self._bars:
            self.stop()

    def show(self, model: str, progress: "Progress") -> None:
        if model not in self._bars:
            self.start()
            self._bars[model] = self.add_task(model, True, progress.steps, progress.step, loss="")
        loss = "" if progress.loss is None else f"loss {progress.loss:.3f}"
        self.update(self._bars[model], completed=progress.step, loss=loss)
        step = f"step {progress.step} of {progress.steps}"
        if not self.console.is_terminal and self.get_time() - self._logged >= LOG_SECONDS:
            self._logged, seconds = self.get_time(), self.tasks[self._bars[model]].time_remaining
            left = f"{duration(seconds)} left" if seconds else ""
            self.console.print(f"{model}, {step}: {', '.join(filter(None, (loss, left)))}")
        if progress.dev_loss != self._dev_losses.get(model):
            self._dev_losses[model] = progress.dev_loss
            self.console.print(f"{model}, {step}: dev loss {progress.dev_loss:.4f}")
