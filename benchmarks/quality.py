"""The quality tables of docs/quality.md.

python -m benchmarks.quality "$CGM_DATA" [--model DIR] [--table NAME...]
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

import torch
from sklearn.metrics import roc_auc_score

from benchmarks.bench import DEV_SETS, FIGURES, Bench, figures, header, row
from cgm_core.kernels.precision import native_precisions
from pipelines.evaluation.verdicts import Judged, judge, read_verdicts, verdict_on
from schemas import Rewrite
from schemas.verdicts import SOUND

# Model-labelled, and about evaluation sets: never train or calibrate on them.
VERDICTS = Path(__file__).parent / "verdicts.txt"
REAL_SETS = ["twitter.dev", "livechat.dev", "sharegpt.dev"]
RESEARCH_SETS = [
    "camrest.test",
    "task.test",
    "canard.dev",
    "mudoco.dev",
    "incar.test",
    "support.test",
]


def judged(bench: Bench, efforts: Sequence[str] = ("best", "fast", "balanced")) -> None:
    """By the verdicts. Every candidate that keeps the rules counts for the AUC, withheld or not."""
    verdicts = read_verdicts(str(VERDICTS))
    for effort in efforts:
        header(f"--effort {effort}", "rewrites", "sound", "solved", "unjudged", "AUC", "left alone")
        pooled: list[Rewrite] = []
        for name in REAL_SETS:
            scored = bench.run(bench.read(name), effort=effort)
            pooled += (rows := [replace(result, reference=p.reference) for result, p in scored])
            found, offered = judge(rows, verdicts), _offered(rows, 0)
            pairs = [(v in SOUND, r.confidence) for r in offered if (v := verdict_on(r, verdicts))]
            auc = f"{roc_auc_score(*zip(*pairs, strict=True)):.2f}" if pairs else "-"
            alone = figures([p for _, p in scored], ["exact_match_complete"])
            row(name, found.rewrites, *shares(found), found.unjudged, auc, *alone)
        header("--min-confidence", "rewrites", "sound", "solved")
        for least in 0, 0.35, 0.5, 0.7, 0.8, 0.9:
            applied = {(r.dialogue_id, r.turn_index): r for r in _offered(pooled, least)}
            rows = [
                applied.get((r.dialogue_id, r.turn_index), replace(r, rewrite=r.text))
                for r in pooled
            ]
            found = judge(rows, verdicts)
            row(least, found.rewrites, *shares(found))
    needs = [(r.need, r.reference != r.text) for r in pooled if r.need is not None]
    _calibration("need", "needed a rewrite", needs)


def _offered(rows: Sequence[Rewrite], least: float) -> list[Rewrite]:
    """The rewrites that a threshold of `least` would apply, given the same history."""
    return [
        replace(r, rewrite=r.candidate or r.rewrite)
        for r in rows
        if (r.status == "rewritten" or r.reason == "low_confidence") and r.confidence >= least
    ]


def shares(found: Judged) -> list[str]:
    return ["-" if share is None else f"{share:.0f}" for share in (found.sound, found.solved)]


def _calibration(claim: str, truth: str, pairs: list[tuple[float, bool]]) -> None:
    header(f"by {claim}", "turns", f"mean {claim}", truth)
    if len(pairs) < 3:
        return
    pairs = sorted(pairs)
    for index, third in enumerate(("lowest", "middle", "highest")):
        chances, truths = zip(
            *pairs[index * len(pairs) // 3 : (index + 1) * len(pairs) // 3], strict=True
        )
        row(f"{third} third", len(chances), f"{mean(chances):.2f}", f"{mean(truths):.2f}")


def research(policy: str, bench: Bench) -> None:
    header(f"--policy {policy}", "turns", *FIGURES.values(), "EM if nothing is changed")
    for name in RESEARCH_SETS:
        history = {"history": "gold"} if name == "task.test" else {}
        scored = bench.run(bench.read(name), policy=policy, **history)
        unchanged = figures([replace(p, rewrite=p.text) for _, p in scored], ["exact_match"])
        row(name, len(scored), *figures([p for _, p in scored]), *unchanged)


def switches(bench: Bench) -> None:
    """Nothing in its own dialogue comes before an opening, so it is its own reference."""
    openings = [
        [*dialogue[:2], replace(dialogue[2], reference=dialogue[2].text)]
        for name in RESEARCH_SETS
        for dialogue in bench.spliced(name)
        if dialogue[2].role == "user"
    ]
    header("policy", "openings", "left alone")
    for policy in ("full", "minimal"):
        right = [prediction.is_right for _, prediction in bench.run(openings, policy=policy)]
        row(policy, len(right), f"{100 * mean(right):.1f}")


def precision(bench: Bench) -> None:
    header("precision", "turns", *FIGURES.values())
    dialogues = [dialogue for name in DEV_SETS for dialogue in bench.sample(name)]
    for name in native_precisions(torch.device("cpu")):
        scored = bench.run(dialogues, precision=name, device="cpu", policy="minimal")
        row(name, len(scored), *figures([p for _, p in scored]))


TABLES = {
    "judged": judged,
    "minimal": partial(research, "minimal"),
    "full": partial(research, "full"),
    "switches": switches,
    "precision": precision,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--table", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--turns", type=int, default=60, help="of each set, in the last two tables")
    arguments = parser.parse_args()
    for table in arguments.table:
        TABLES[table](Bench(arguments.data, arguments.model, arguments.turns))
