"""The CGM paper's Tables 4 and 6: each preset trained, run and scored. Repeat it to resume.

CGM_DATA=... python -m benchmarks.variants build/variants [--metrics bertscore,simcse]
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from benchmarks.bench import header, row
from cgm_core import metrics
from cgm_core.metrics import Counts, Figure, Prediction, similarity
from cgm_core.metrics.bootstrap import paired_bootstrap
from cgm_core.training.presets import CGM_PRESETS
from pipelines import rewrite, train
from pipelines.cli.flags import add_settings, parse_settings
from pipelines.run.folder import REWRITES, RunFolder
from pipelines.summary import SummarySettings
from pipelines.summary.encoder_scores import check_encoders, encoder_counts
from schemas import Rewrite

RECIPE = Path(__file__).parents[1] / "recipes/variants.toml"
OWN_DOMAIN, UNSEEN_DOMAIN = "camrest.test", "incar.test"
TYPES = ("anaphora", "ellipsis", "others")
COLUMNS = {"bleu": "BLEU", "restored_rouge_l": "ROUGE-L", "restored_f1": "F1", "exact_match": "EM"}
RESAMPLES = 1000

Counted = dict[str, list[tuple[Rewrite, Counts]]]  # each system's labelled turns


def train_and_run(folder: Path, preset: str) -> None:
    model = str(folder / preset / "model")
    commands = [(train, ["--config", str(RECIPE), "--preset", preset, "--output", model])]
    for name in OWN_DOMAIN, UNSEEN_DOMAIN:
        log = f"{os.environ['CGM_DATA']}/labelled/{name}.jsonl"
        output = str(folder / preset / name)
        commands.append((rewrite, ["--input", log, "--model", model, "--output", output]))
    for command, flags in commands:
        with redirect_stdout(sys.stderr):
            if status := command.main(flags):
                sys.exit(status)


def counted(folder: Path, name: str, settings: SummarySettings) -> Counted:
    runs = {preset: RunFolder(str(folder.resolve() / preset / name)) for preset in CGM_PRESETS}
    systems = {
        preset: [t for part in run.parts(REWRITES) for t in run.read_rewrites(part) if t.reference]
        for preset, run in runs.items()
    }
    systems["unchanged"] = [replace(turn, rewrite=turn.text) for turn in systems["baseline"]]
    # The systems agree on most turns, which an encoder then reads once.
    everything = [turn for turns in systems.values() for turn in turns]
    encoded: dict[Rewrite, Counts] = defaultdict(dict)
    for turn, counts in encoder_counts(everything, settings):
        encoded[turn] |= counts["model"]
    return {
        system: [
            (t, metrics.count(Prediction(t.text, t.rewrite, t.reference)) | encoded[t])
            for t in turns
        ]
        for system, turns in systems.items()
    }


def figures(counts: Counts) -> Iterator[Figure]:
    yield from (figure for figure in metrics.figures(counts) if figure.metric in COLUMNS)
    yield from similarity.figures(counts)


def scores(turns: list[tuple[Rewrite, Counts]], kinds: tuple[str, ...] = ()) -> dict[str, str]:
    total: Counter[str] = Counter()
    for turn, counts in turns:
        if not kinds or turn.utterance_type in kinds:
            total.update(counts)
    return {f.metric: "-" if f.value is None else f"{f.value:.1f}" for f in figures(total)}


def gaps(systems: Counted, system: str) -> dict[str, str]:
    """From the baseline, with 95% intervals."""
    sides = []
    for turns in systems[system], systems["baseline"]:
        dialogues: dict[str, Counter[str]] = defaultdict(Counter)
        for turn, counts in turns:
            dialogues[turn.dialogue_id].update(counts)
        sides.append([dialogues[name] for name in sorted(dialogues)])
    return {
        gap.metric: f"{gap.difference:+.1f} ({gap.low:+.1f}, {gap.high:+.1f})"
        for gap in paired_bootstrap(*sides, figures, RESAMPLES)
    }


def write_tables(own: Counted, unseen: Counted) -> None:
    columns = COLUMNS | {name: name for name in scores(own["baseline"]) if name not in COLUMNS}
    header("overall", *columns.values(), "F1, unseen")
    for system, turns in own.items():
        row(system, *map(scores(turns).get, columns), scores(unseen[system])["restored_f1"])

    header("less the baseline", "BLEU", "F1", "F1, unseen")
    for system in (preset for preset in CGM_PRESETS if preset != "baseline"):
        here, there = gaps(own, system), gaps(unseen, system)
        row(system, here["bleu"], here["restored_f1"], there["restored_f1"])

    print("\nEach cell:", " / ".join(columns.values()))
    header("by type", *TYPES)
    for system, turns in own.items():
        by_type = (scores(turns, (kind,)) for kind in TYPES)
        row(system, *(" / ".join(values[name] for name in columns) for values in by_type))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    add_settings(parser, SummarySettings, skip=["report_samples"])
    arguments = parser.parse_args()
    if not os.environ.get("CGM_DATA"):
        parser.error("set CGM_DATA to the folder of the public corpora")
    settings = parse_settings(arguments, SummarySettings)
    check_encoders(settings)
    for preset in CGM_PRESETS:
        train_and_run(arguments.folder, preset)
    write_tables(
        counted(arguments.folder, OWN_DOMAIN, settings),
        counted(arguments.folder, UNSEEN_DOMAIN, SummarySettings()),
    )
