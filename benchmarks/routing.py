"""Quality against the share of turns sent to an LLM: see docs/llm.md.

pip install bm25s PyStemmer matplotlib
python -m benchmarks.routing "$CGM_DATA" [--model DIR] [--checks-only] [--plot FILE.svg]

The LLM is a stand-in that answers with each turn's reference, so every figure is an upper bound.
The local model runs once, and the stand-in is asked once about every turn. Each threshold then
chooses between those two results, so the local model never sees an LLM's rewrite in its history.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.bench import Bench, Dialogues, header, row
from benchmarks.search import Search
from benchmarks.stand_in import StandIn
from cgm_core import Rewrite, Rewriter, Turn, metrics
from cgm_core.checkpoint.contents import locate, read_config
from cgm_core.generators.llm.generator import LLMGenerator
from cgm_core.generators.llm.ledger import Ledger
from cgm_core.generators.llm.server import Server
from cgm_core.rewriting.history import History
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.referral import Referral
from cgm_core.rewriting.routing import needs_llm
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.verification.examination import Examiner
from schemas.checkpoint import CheckpointConfig
from schemas.settings import RewriteSettings

THRESHOLDS = [step / 20 for step in range(21)]
IN_THE_TABLE = (0.3, 0.5, 0.7, 0.9, 1.0)
DEFAULT = RewriteSettings().llm_below
GAIN = "share of the LLM's gain"
TARGETS = {"fixed": 75, GAIN: 100}
FIGURES = ("fixed", "on_target", "exact_match_complete", "nDCG@10", GAIN)

Place = tuple[str, int]


class Asked(NamedTuple):
    """A follow-up turn with a reference, and what the checks made of that reference."""

    row: Rewrite
    was_sent: bool


class Point(NamedTuple):
    below: float | None
    sent: float
    scores: dict[str, float]


@dataclass
class Labelled:
    name: str
    dialogues: Dialogues
    score: Callable[[Sequence[Rewrite]], dict[str, float]]


def labelled_sets(data: Path, dialogues: int | None) -> Iterator[Labelled]:
    for name in ("twitter.dev", "sharegpt.dev"):
        yield Labelled(name, Bench(data, None).read(name)[:dialogues], against_references)
    search = Search(data)
    answers = {(q["dialogue_id"], q["turn_index"]): q["llm_rewrite"] for q in search.queries}
    labelled = [[replace(t, reference=answers.get(place(t))) for t in d] for d in search.dialogues]
    yield Labelled(
        "mtrag.dev", labelled[:dialogues], partial(in_search, cache(partial(ndcg, search)))
    )


def place(turn: Turn) -> Place:
    return turn.dialogue_id, turn.turn_index


def against_references(rows: Sequence[Rewrite]) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for turn in rows:
        counts.update(metrics.count(metrics.Prediction(turn.text, turn.rewrite, turn.reference)))
    return {f.metric: f.value for f in metrics.figures(counts) if f.value is not None}


def ndcg(search: Search, places: Sequence[Place], texts: Sequence[str]) -> float:
    known = {(query["dialogue_id"], query["turn_index"]): query for query in search.queries}
    return search.ndcg([known[each] for each in places], texts)


def in_search(score: Callable[..., float], rows: Sequence[Rewrite]) -> dict[str, float]:
    typed, found, best = (
        score(tuple(map(place, rows)), tuple(getattr(turn, form) for turn in rows))
        for form in ("text", "rewrite", "reference")
    )
    return {"nDCG@10": found, GAIN: 100 * (found - typed) / (best - typed or float("nan"))}


def ask_stand_in(dialogues: Dialogues, config: CheckpointConfig) -> Iterator[Asked]:
    """Through the product's own client and checks, as if the local model had resolved nothing."""
    answers: list[str] = []
    shape = config.generator
    with StandIn(lambda call: answers[-1]) as server:
        settings = RewriteSettings(
            llm=server.url, llm_model="references", llm_options='{"response_format": null}'
        )
        llm = LLMGenerator(Server(settings), settings, Ledger(None))
        referral = Referral(llm, settings, Examiner(config.faithfulness))
        with closing(llm.queue()) as queue:
            for dialogue in dialogues:
                history = History(shape.window, shape.history, shape.focus, shape.window_step)
                for turn in dialogue:
                    outcome = Outcome("unchanged", "unresolved")
                    is_scored = turn.reference and not history.is_empty
                    if job := is_scored and referral.begin(turn, history, outcome):
                        edits = job.focus.narrow(find_edits(turn.text, turn.reference))
                        is_whole = job.focus.text == turn.text
                        answers.append(
                            turn.reference if is_whole else apply_edits(job.focus.text, edits)
                        )
                        queue.submit(job.request)
                        [(_, answer)] = queue.advance()
                        [outcome] = referral.conclude([(job, answer)])
                    result = outcome.row(turn)
                    if is_scored:
                        yield Asked(result, bool(job))
                    history.add(turn, result.rewrite)


def route(labelled: Labelled, asked: list[Asked], local: dict[Place, Rewrite]) -> Iterator[Point]:
    yield Point(None, 0, labelled.score([local[place(each.row)] for each in asked]))
    for below in THRESHOLDS:
        rows, sent = [], []
        for answer, was_sent in asked:
            own = local[place(answer)]
            sent.append(was_sent and needs_llm(own, below))
            is_taken = answer.status == "rewritten" or answer.reason == "llm_complete"
            rows.append(answer if sent[-1] and is_taken else own)
        yield Point(below, 100 * mean(sent), labelled.score(rows))


def unchecked(asked: Asked) -> Asked:
    return asked._replace(row=replace(asked.row, status="rewritten", rewrite=asked.row.reference))


def print_checks(asked: dict[str, list[Asked]]) -> None:
    header("set", "references", "that edit the turn", "withheld", "% of those")
    for name, turns in asked.items():
        statuses = Counter(each.row.status for each in turns)
        withheld, editing = statuses["abstained"], statuses["abstained"] + statuses["rewritten"]
        row(name, len(turns), editing, withheld, f"{100 * withheld / max(editing, 1):.1f}")


def print_routing(curves: dict[str, list[Point]]) -> None:
    """With a row for the highest threshold that sends at most half of the turns."""
    header("set", "`--llm-below`", "% sent", *FIGURES)
    for name, points in curves.items():
        half = [point for point in points if point.sent <= 50][-1].below
        for below, sent, scores in points:
            if below in (None, half, *IN_THE_TABLE):
                cells = (f"{scores[figure]:.1f}" if figure in scores else "" for figure in FIGURES)
                row(name, "no LLM" if below is None else f"{below:g}", f"{sent:.0f}", *cells)


def plot(curves: dict[str, list[Point]], path: Path) -> None:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    figure.suptitle("An upper bound: the stand-in LLM answers with the reference", size=11)
    for axes, (name, points) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        metric = GAIN if GAIN in points[0].scores else "fixed"
        spots = {point.below: (point.sent, point.scores[metric]) for point in points}
        axes.plot(*zip(*spots.values(), strict=True), marker=".", label="each --llm-below")
        axes.plot(*spots[DEFAULT], "o", label=f"the default, {DEFAULT}")
        axes.plot([0, 50], [TARGETS[metric]] * 2, "--", color="grey", label="the target")
        axes.set(title=name, xlabel="% of follow-up turns sent", ylabel=f"{metric}, %")
        axes.update_datalim([(0, 0), (100, 100)])
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "routing"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--dialogues", type=int, help="of each set; by default all")
    parser.add_argument("--checks-only", action="store_true", help="run no model")
    parser.add_argument("--plot", type=Path, help="where to write the chart")
    arguments = parser.parse_args()

    config = read_config(locate(arguments.model))
    sets = list(labelled_sets(arguments.data, arguments.dialogues))
    asked = {each.name: list(ask_stand_in(each.dialogues, config)) for each in sets}
    print_checks(asked)
    if arguments.checks_only:
        return
    rewriter = Rewriter.load(arguments.model)
    local = {
        place(turn): turn
        for each in sets
        for dialogue in rewriter.rewrite_dialogues(each.dialogues)
        for turn in dialogue
    }
    curves = {each.name: list(route(each, asked[each.name], local)) for each in sets}
    # MTRAG's answers paraphrase, which the checks forbid. This shows the routing alone.
    *_, mtrag = sets
    taken = list(map(unchecked, asked[mtrag.name]))
    curves[f"{mtrag.name}, no checks"] = list(route(mtrag, taken, local))
    print_routing(curves)
    if arguments.plot:
        plot(curves, arguments.plot)


if __name__ == "__main__":
    main()
