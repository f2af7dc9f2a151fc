"""`--preview`: the first dialogues, rewritten in the terminal. Nothing is written."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, get_args

import pyarrow as pa
from rich.console import Console
from rich.text import Text

from cgm_core.generators.llm.ledger import Ledger
from cgm_core.generators.llm.server import check_server
from pipelines.cli.llm_forecast import forecast
from pipelines.readers.dialogues import redacted, reject_if_too_long
from pipelines.readers.linking.saved_chats import undated_id
from pipelines.readers.order import by_id
from pipelines.readers.reading import ReadCounts, read_split, worded
from pipelines.readers.split import Split
from pipelines.report.terminal import printable
from pipelines.run.folder import LINKS, REWRITES
from pipelines.run.progress import duration
from pipelines.stages import stored_links
from pipelines.stages.continuing import Dialogue, LogKinds, go_on
from pipelines.stages.logs import Logs
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas import Rejected, Rewrite, Turn
from schemas.arrow import table_to_rewrites
from schemas.errors import InputError
from schemas.settings import Effort, RewriteSettings

if TYPE_CHECKING:
    from cgm_core.rewriting.rewriter import Rewriter

# Reading goes on past the first dialogues, for their later turns and to judge the input's size.
_ENOUGH_ROWS = 50_000
_MOST_ROWS = 300_000
_SHOWN = 3


@dataclass
class _Sample:
    """The start of the input."""

    dialogues: dict[str, list[Turn]] = field(default_factory=dict)
    first_rejected: list[Rejected] = field(default_factory=list)
    turns: int = 0
    rejected: int = 0
    bytes_read: int = 0
    is_cut_short: bool = False
    counts: ReadCounts = field(default_factory=ReadCounts)


def preview(
    logs: Logs, dialogues: int, model_name: str | None, rewriting: RewriteSettings, share: float = 1
) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    splits = logs.splits
    model = PinnedCheckpoint.check(model_name, rewriting)
    _print_mappings(console, splits)
    sample = _read_start(splits, dialogues)
    for warning in worded(sample.counts.warnings, *(split.warnings for split in splits)):
        console.print(printable(f"warning: {warning}"), style="yellow")
    if sample.rejected:
        console.print(f"Rejected so far: {sample.rejected:,}", style="yellow")
    for record in sample.first_rejected:
        console.print(
            printable(f"  {record.source_file} line {record.source_line}: {record.reason}")
        )
    chosen = [d for d in _assembled(sample, logs) if d.turns and not reject_if_too_long(d.turns)]
    chosen = chosen[:dialogues]
    if not chosen and logs.earlier and not sample.rejected:
        console.print("Nothing is new since the earlier runs, as far as the preview reads.")
        return
    if not chosen:
        raise InputError("the input holds no dialogue that can be read")

    check_server(rewriting)
    ledger = Ledger(rewriting.llm_max_turns)
    rewriter = model.load(rewriting).with_ledger(ledger)
    rewritten, seconds_a_turn = _timed(rewriter, chosen)
    for dialogue in rewritten:
        console.print(f"\n{printable(dialogue[0].dialogue_id)}", style="bold")
        for turn in dialogue:
            console.print(_shown(turn))
    turns = round(share * _turns_in(sample, splits))
    seconds_by_effort = (
        _seconds_by_effort(rewriter, chosen, rewriting)
        if model.has_editor and rewriting.gate
        else {}
    )
    if not rewriting.llm:
        # The first run also warmed the kernels up.
        seconds_a_turn = seconds_by_effort.get(rewriting.effort, seconds_a_turn)
    console.print(f"\n{_estimate(sample, splits, turns, seconds_a_turn)}")
    if seconds_by_effort:
        console.print(_by_effort(seconds_by_effort, turns))
    if rewriting.llm:
        shown = [turn for dialogue in rewritten for turn in dialogue]
        console.print(forecast(ledger.usage, shown, turns, rewriting))


def _timed(rewriter: "Rewriter", chosen: list[Dialogue]) -> tuple[list[list[Rewrite]], float]:
    """The rows, and the seconds that each took."""
    start = time.perf_counter()
    rewritten = rewriter.rewrite_dialogues(
        [dialogue.turns for dialogue in chosen],
        earlier={dialogue.turns[0].dialogue_id: dialogue.earlier for dialogue in chosen},
    )
    return rewritten, (time.perf_counter() - start) / sum(map(len, rewritten))


def _seconds_by_effort(
    rewriter: "Rewriter", chosen: list[Dialogue], rewriting: RewriteSettings
) -> dict[Effort, float]:
    """Seconds a turn, at each effort whose models are loaded."""
    efforts = (rewriting.effort,) if rewriting.effort == "fast" else get_args(Effort)
    return {effort: _timed(rewriter.local_at(effort), chosen)[1] for effort in efforts}


def _by_effort(seconds_by_effort: dict[Effort, float], turns: int) -> str:
    if "best" not in seconds_by_effort:
        return "To time the other efforts, which need the generator, preview without --effort fast."
    times = (
        f"{effort} {duration(turns * seconds)}" for effort, seconds in seconds_by_effort.items()
    )
    return f"The local models' time by --effort: {', '.join(times)}."


def _print_mappings(console: Console, splits: Sequence[Split]) -> None:
    files: dict[str, list[str]] = {}
    for split in splits:
        if split.start == 0:
            files.setdefault(split.description, []).append(split.path)
    for mapping, (path, *others) in files.items():
        more = f" and {len(others):,} more" if others else ""
        console.print(printable(f"{path}{more}: {mapping}"))


def _read_start(splits: Sequence[Split], wanted: int) -> _Sample:
    sample = _Sample()
    for split in splits:
        if sample.turns + sample.rejected >= _ENOUGH_ROWS:
            break
        for item in read_split(split, sample.counts):
            if sample.turns + sample.rejected >= _MOST_ROWS:
                sample.is_cut_short = True
                break
            if isinstance(item, Rejected):
                sample.rejected += 1
                sample.first_rejected = [*sample.first_rejected, item][:_SHOWN]
                continue
            sample.turns += 1
            if item.dialogue_id in sample.dialogues or len(sample.dialogues) < wanted:
                sample.dialogues.setdefault(item.dialogue_id, []).append(item)
        sample.bytes_read += split.size
    return sample


def _assembled(sample: _Sample, logs: Logs) -> list[Dialogue]:
    """In the log's order. Earlier runs are read through here, as there are no workers."""

    def earlier(table: str, read: Callable[[pa.Table], list[Any]], names: Iterable[str]) -> Any:
        ids, parts = set(map(undated_id, names)), logs.earlier.parts(table) if logs.earlier else []
        return [[t for t in read(p.read()) if undated_id(t.dialogue_id) in ids] for p in parts]

    kinds = LogKinds.of(logs.splits)
    unlinked = list(map(by_id, earlier(LINKS, stored_links.from_table, sample.dialogues)))
    linked = [
        stored_links.link_after(turns, [part.get(key, ()) for part in unlinked], kinds.row_logs)[0]
        for key, read in sample.dialogues.items()
        for turns in [redacted(read, kinds.row_logs) if logs.is_redacted else read]
    ]
    turns = [turn for each in linked for turn in each.turns]
    rank = {name: at for at, name in enumerate({turn.dialogue_id: None for turn in turns})}
    rows = by_id(chain.from_iterable(earlier(REWRITES, table_to_rewrites, rank)))
    new = (dialogue for dialogue in go_on(turns, rows, kinds) if dialogue.turns)
    return sorted(new, key=lambda dialogue: rank.get(dialogue.turns[0].dialogue_id, len(rank)))


def _shown(turn: Rewrite) -> Text:
    """Edits are marked with signs as well as colours, which a pipe drops."""
    line = Text(f"  {turn.role:<10}", style="dim" if turn.reason == "role" else "")
    position = 0
    for edit in turn.edits if turn.status == "rewritten" else ():
        line.append(printable(turn.text[position : edit.start]))
        if removed := turn.text[edit.start : edit.end]:
            line.append(f"[-{printable(removed)}-]", style="red")
        if edit.insert:
            line.append(f"{{+{printable(edit.insert)}+}}", style="bold green")
        position = edit.end
    line.append(printable(turn.text[position:]))
    if turn.status in ("abstained", "failed") or turn.reason == "too_long":
        withheld = f": {turn.candidate}" if turn.candidate else ""
        line.append(printable(f"  ({turn.status}, {turn.reason}{withheld})"), style="yellow")
    elif turn.rewritten_by == "llm":
        line.append("  (by the LLM)", style="dim")
    return line


def _turns_in(sample: _Sample, splits: Sequence[Split]) -> int:
    return round(sample.turns * sum(split.size for split in splits) / sample.bytes_read)


def _estimate(sample: _Sample, splits: Sequence[Split], run: int, seconds_a_turn: float) -> str:
    """`run` is how many of the turns a run would take."""
    size = sum(split.size for split in splits)
    turns = _turns_in(sample, splits)
    how = "over " if sample.is_cut_short else "about " if sample.bytes_read < size else ""
    sampled = f", and --sample keeps about {run:,}" * (run < turns)
    return (
        f"The input has {how}{turns:,} turns{sampled}. At this rate, {1 / seconds_a_turn:,.1f} a "
        f"second, they take {how or 'about '}{duration(run * seconds_a_turn)} on this machine; "
        "a run fills larger batches."
    )
