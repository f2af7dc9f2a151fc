"""The quality tables of docs/quality.md.

python -m benchmarks.quality "$CGM_DATA" [--model DIR] [--table headline variants precision]
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks.bench import DEV_SETS, FIGURES, Bench, figures, header, row

SETS = ["camrest.test", "task.test", "canard.dev", "mudoco.dev", "incar.test", "support.test"]


def headline(bench: Bench) -> None:
    header("set", "turns", *FIGURES.values(), "EM unchanged", "BLEU unchanged")
    rewritten = []
    for name in SETS:
        scored = bench.run(bench.read(name), **({"history": "gold"} if name == "task.test" else {}))
        unchanged = figures([replace(p, rewrite=p.text) for _, p in scored])
        row(name, len(scored), *figures([p for _, p in scored]), *unchanged[:2])
        rewritten.append([(r.confidence, p.is_right) for r, p in scored if r.status == "rewritten"])

    header("set", "rewrites", "mean confidence", "exact", "exact in the more confident half")
    for name, pairs in zip([*SETS, "all"], [*rewritten, sum(rewritten, [])], strict=True):
        confidences, right = zip(*sorted(pairs, key=lambda pair: -pair[0]), strict=True)
        shares = (mean(confidences), mean(right), mean(right[: len(right) // 2]))
        row(name, len(pairs), *(f"{100 * share:.1f}" for share in shares))


def variants(bench: Bench) -> None:
    print("\nEach cell:", " / ".join(FIGURES.values()))
    header("set", "resolved", "gold", "raw", "spliced, gate", "spliced, no gate")
    openings: dict[bool, list[bool]] = {True: [], False: []}
    for name in SETS:
        modes = ({}, {"history": "gold"}, {"history": "raw"})
        runs = [bench.run(bench.sample(name), **mode) for mode in modes]
        # Nothing in its own dialogue comes before an opening, so it is its own reference.
        spliced = [
            [*d[:2], replace(d[2], reference=d[2].text), *d[3:]] if d[2].role == "user" else d
            for d in bench.spliced(name)
        ]
        labelled = {
            (t.dialogue_id, t.turn_index) for d in bench.sample(name) for t in d if t.reference
        }
        for gate in openings:
            scored = bench.run(spliced, **({} if gate else {"gate": False}))
            openings[gate] += [p.is_right for r, p in scored if r.turn_index == 0]
            runs.append([(r, p) for r, p in scored if (r.dialogue_id, r.turn_index) in labelled])
        row(name, *(" / ".join(figures([p for _, p in scored])) for scored in runs))
    for gate, right in openings.items():
        print(f"gate {gate}: {100 * mean(right):.1f}% of {len(right)} spliced openings left alone")


def precision(bench: Bench) -> None:
    header("precision", "turns", *FIGURES.values())
    dialogues = [dialogue for name in DEV_SETS for dialogue in bench.sample(name)]
    for name in ("fp32", "int8"):
        scored = bench.run(dialogues, precision=name, device="cpu")
        row(name, len(scored), *figures([p for _, p in scored]))


TABLES = {"headline": headline, "variants": variants, "precision": precision}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--table", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--turns", type=int, default=60, help="of each set, the headline aside")
    arguments = parser.parse_args()
    for table in arguments.table:
        TABLES[table](Bench(arguments.data, arguments.model, arguments.turns))
