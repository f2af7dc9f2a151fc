"""The quality tables of docs/quality.md.

python -m benchmarks.quality "$CGM_DATA" [--model DIR] [--table NAME...]
"""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

import torch

from benchmarks.bench import DEV_SETS, FIGURES, Bench, Scored, figures, header, row
from cgm_core.kernels.precision import native_precisions
from cgm_core.metrics.on_target import is_on_target

REAL_SETS = ["twitter.dev", "sharegpt.dev"]
RESEARCH_SETS = [
    "camrest.test",
    "task.test",
    "canard.dev",
    "mudoco.dev",
    "incar.test",
    "support.test",
]
REAL_FIGURES = {
    "fixed": "fixed",
    "on_target": "on target",
    "exact_match_complete": "left alone",
    "restored_f1": "F1",
}


def real(bench: Bench) -> None:
    header("set", "turns", *REAL_FIGURES.values())
    pooled: Scored = []
    for name in REAL_SETS:
        pooled += (scored := bench.run(bench.read(name)))
        row(name, len(scored), *figures([p for _, p in scored], REAL_FIGURES))

    header("kind", "turns", "fixed")
    kinds = defaultdict(list)
    for result, prediction in pooled:
        kinds[json.loads(result.extra)["kind"]].append(prediction)
    for kind in sorted(kinds.keys() - {"complete"}, key=lambda kind: -len(kinds[kind])):
        row(kind, len(kinds[kind]), *figures(kinds[kind], ["fixed"]))

    rewrites = [(r.confidence, bool(is_on_target(p))) for r, p in pooled if r.status == "rewritten"]
    _calibration("confidence", "on target", rewrites)
    needs = [(r.need, p.reference != p.text) for r, p in pooled if r.need is not None]
    _calibration("need", "needed a rewrite", needs)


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
    "real": real,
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
