"""Su et al.'s eight models, each trained from scratch on REWRITE and scored. Repeat it to resume.

head -n 18000 "$CGM_DATA/native/rewrite_corpus.txt" > build/rewrite_train.txt
python -m benchmarks.ablations "$CGM_DATA" build/ablations
"""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import Bench, Dialogues, header, row
from benchmarks.intervals import gaps, levels
from cgm_core import metrics
from cgm_core.metrics import Counts, Figure, Prediction, bleu, exact_match, rouge
from cgm_core.training.presets import LSTM_PRESETS, TRANSFORMER_PRESETS
from pipelines import train

RECIPE = Path(__file__).parents[1] / "recipes/ablations.toml"
PRESETS = [*reversed(LSTM_PRESETS), *reversed(TRANSFORMER_PRESETS)]
COLUMNS = {
    "bleu": "BLEU",
    "rouge_l": "ROUGE-L",
    "exact_match_needed": "EM",
    "exact_match_complete": "left alone",
}
LOWER_ORDERS = {"bleu_1": "BLEU-1", "bleu_2": "BLEU-2", "rouge_1": "ROUGE-1", "rouge_2": "ROUGE-2"}
# The paper has the first of each pair ahead.
PAIRS = [
    *((f"{network}-ptr-gen", f"{network}-gen") for network in "lt"),
    *((f"{network}-ptr-net", f"{network}-ptr-gen") for network in "lt"),
    *((f"{network}-ptr-lambda", f"{network}-ptr-net") for network in "lt"),
    *zip(PRESETS[4:], PRESETS[:4], strict=True),
]

Written = list[tuple[str, str]]  # for each dialogue: from its turn, and from that turn's reference


def trained_and_run(data: Path, model: Path, dialogues: Dialogues) -> Written:
    """What the model wrote, even where the checks on a rewrite would withhold it."""
    flags = ["--config", str(RECIPE), "--preset", model.name, "--output", str(model)]
    with redirect_stdout(sys.stderr):
        if status := train.main(flags):
            sys.exit(status)
    saved = model / "written.json"
    if not saved.exists():
        bench = Bench(data, str(model))
        complete = [[replace(t, text=t.reference or t.text) for t in d] for d in dialogues]
        written = (
            [turn.candidate or turn.rewrite for turn, _ in bench.run(given, history="gold")]
            for given in (dialogues, complete)
        )
        unfinished = saved.with_suffix(".unfinished")
        unfinished.write_text(json.dumps(list(zip(*written, strict=True))))
        unfinished.replace(saved)
    return json.loads(saved.read_text())


def counted(dialogues: Dialogues, written: Written) -> list[Counts]:
    """The references as turns count towards `left alone` only."""
    counts = []
    for (*_, turn), (rewrite, again) in zip(dialogues, written, strict=True):
        needed = metrics.count(Prediction(turn.text, rewrite, turn.reference))
        kept = Prediction(turn.reference, again, turn.reference).is_right
        counts.append(needed | {"complete": 1, "complete.right": int(kept)})
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    for family in bleu, rouge, exact_match:
        yield from family.figures(counts)


def write_tables(systems: dict[str, list[Counts]]) -> None:
    scores = {system: levels(counts, figures) for system, counts in systems.items()}
    for columns in COLUMNS, LOWER_ORDERS:
        header("", *columns.values())
        for system, cells in scores.items():
            row(system, *map(cells.get, columns))

    header("the paper's order", *COLUMNS.values())
    for ahead, behind in PAIRS:
        cells = gaps(systems[ahead], systems[behind], figures)
        row(f"{ahead} over {behind}", *map(cells.get, COLUMNS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    test = Bench(arguments.data, None).read("rewrite_zh.test")
    outputs = {"changing nothing": [(turn.text, turn.reference) for *_, turn in test]} | {
        preset: trained_and_run(arguments.data, arguments.folder / preset, test)
        for preset in PRESETS
    }
    write_tables({system: counted(test, written) for system, written in outputs.items()})
