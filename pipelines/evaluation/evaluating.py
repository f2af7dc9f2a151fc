"""The work of `evaluate`. Whatever can be checked is checked before anything is written."""

from collections.abc import Sequence

from pydantic import Field

from pipelines import files
from pipelines.evaluation.comparison import Comparison, compare, pair_turns
from pipelines.evaluation.comparison_files import COMPARISON_FILES, write_comparison
from pipelines.evaluation.review import worth_reviewing, write_review
from pipelines.evaluation.systems import Run, System
from pipelines.run.folder import RESULTS, RUN, RunFolder
from pipelines.runners import Runner
from pipelines.summary import SummarySettings, check_encoders
from pipelines.summary.merging import Statistics
from schemas.errors import InputError
from schemas.settings import Settings


class EvaluateSettings(Settings):
    prediction_column: str = Field(
        "rewrite", description="the field of a predictions file that holds the system's rewrite"
    )
    resamples: int = Field(
        1000, ge=100, description="of the paired bootstrap that compares several inputs"
    )
    review_size: int = Field(200, ge=1, description="rows in the review sheet")
    overwrite: bool = Field(
        False, description="replace a report, metrics or a review sheet already there"
    )


def score_system(
    system: System,
    output: str,
    runner: Runner,
    summarising: SummarySettings,
    settings: EvaluateSettings,
) -> Statistics:
    _check([system], {output: system}, runner, summarising, settings.overwrite)
    return system.summarise(output, _as_private_as([system], summarising), runner)


def compare_systems(
    systems: Sequence[System],
    output: str,
    runner: Runner,
    summarising: SummarySettings,
    settings: EvaluateSettings,
) -> Comparison:
    """Each system's own summary goes to `output/systems/NAME`."""
    outputs = {files.join(output, "systems", system.name): system for system in systems}
    _check(systems, {output: None, **outputs}, runner, summarising, settings.overwrite)
    summarising = _as_private_as(systems, summarising)
    pairing = pair_turns(systems)
    for folder, system in outputs.items():
        system.summarise(folder, summarising, runner)
    comparison = compare(pairing, summarising, settings.resamples)
    write_comparison(comparison, output, summarising)
    return comparison


def review_system(system: System, path: str, settings: EvaluateSettings) -> int:
    """Write the review sheet, and say how many rows it has."""
    if not path.lower().endswith(".csv"):
        raise InputError(f"--review takes the name of a .csv file, not {path}")
    if files.exists(path) and not settings.overwrite:
        raise InputError(f"{path} exists and may hold corrections: name another, or --overwrite")
    turns = worth_reviewing(system.parts(), settings.review_size)
    if not turns:
        raise InputError(f"no model judged a turn of {system.path}, so there is none to review")
    write_review(turns, path)
    return len(turns)


def _check(
    systems: Sequence[System],
    outputs: dict[str, System | None],
    runner: Runner,
    summarising: SummarySettings,
    overwrite: bool,
) -> None:
    runner.check_paths([*(system.path for system in systems), *outputs])
    for folder, owner in outputs.items():
        if isinstance(owner, Run) and owner.is_in(folder):
            continue
        if RunFolder(folder).has(RUN):
            raise InputError(
                f"{folder} holds a run, whose report would be lost: give another --output"
            )
        for name in RESULTS if owner else COMPARISON_FILES:
            if not overwrite and files.exists(path := files.join(folder, name)):
                raise InputError(f"{path} exists: give another --output, or --overwrite")
    check_encoders(summarising)


def _as_private_as(systems: Sequence[System], summarising: SummarySettings) -> SummarySettings:
    """A run whose report left out the users' text keeps it out, unless told otherwise."""
    runs = (run for system in systems if isinstance(system, Run) for run in system.series.runs)
    earlier = (run["settings"].get("report_samples") for run in runs)
    if "report_samples" not in summarising.model_fields_set and 0 in earlier:
        return summarising.model_copy(update={"report_samples": 0})
    return summarising
