"""`--verdicts`: each system's judged figures, and the sheet of what is still to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipelines import files
from pipelines.evaluation.blind_sheet import check_replaceable, write_sheet
from pipelines.evaluation.comparison import pair_turns
from pipelines.evaluation.systems import System
from pipelines.evaluation.verdicts import Judged, judge, read_verdicts, to_judge, verdict_on

JUDGED = "judged.json"


@dataclass(frozen=True)
class Judgement:
    systems: dict[str, Judged]
    sheet: str
    to_read: int  # rewrites in the sheet
    is_new: bool  # there is no file of verdicts yet

    def rows(self) -> list[dict[str, Any]]:
        return [{"system": name, **judged._asdict()} for name, judged in self.systems.items()]


def judge_systems(systems: Sequence[System], path: str, sheet: str | None = None) -> Judgement:
    """On the turns that they share. By default the sheet is written beside the verdicts."""
    sheet = files.absolute(sheet or f"{path.removesuffix('.txt')}.unjudged.txt")
    path = files.absolute(path)
    check_replaceable(sheet)
    is_new = not files.exists(path)
    verdicts = {} if is_new else read_verdicts(path)
    paired = pair_turns(systems).turns
    rewrites = (turn for turns in paired.values() for turn in to_judge(turns))
    unjudged = (turn for turn in rewrites if not verdict_on(turn, verdicts))
    # A file of predictions may hold the user's turns alone.
    fullest = max(systems, key=lambda system: sum(map(len, system.parts())))
    to_read = write_sheet(unjudged, fullest.parts(), sheet)
    figures = {name: judge(turns, verdicts) for name, turns in paired.items()}
    return Judgement(figures, sheet, to_read, is_new)
