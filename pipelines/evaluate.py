"""Score runs or predictions by references or verdicts, compare them, or write a review sheet."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table

from pipelines import files
from pipelines.cli.faults import command
from pipelines.cli.flags import add_settings, parse_settings
from pipelines.cli.job_parser import JobParser
from pipelines.cli.printing import print_comparison
from pipelines.evaluation.evaluating import (
    EvaluateSettings,
    compare_systems,
    review_system,
    score_system,
)
from pipelines.evaluation.judging import JUDGED, Judgement, judge_systems
from pipelines.evaluation.systems import Run, open_systems
from pipelines.evaluation.verdicts import Judged
from pipelines.readers import ReadSettings
from pipelines.report.terminal import printable
from pipelines.report.wording import many, score
from pipelines.run.folder import RunFolder
from pipelines.run.series import open_runs
from pipelines.summary import SummarySettings, print_summary


def build_parser() -> JobParser:
    parser = JobParser(prog="cgm evaluate", description=__doc__)
    parser.add_argument(
        "--input",
        action="append",
        required=True,
        metavar="PATH",
        help="a run's folder or a predictions file; repeat it to compare others with the first; "
        "runs joined by --after count as one",
    )
    parser.add_argument("--output", metavar="DIR", help="for the metrics and the report")
    parser.add_argument(
        "--review", metavar="FILE.csv", help="write the turns most worth correcting by hand"
    )
    parser.add_argument(
        "--verdicts",
        metavar="FILE",
        help="a reader's lines of ID VERDICT: give sound and solved, and list what is unjudged",
    )
    parser.add_argument(
        "--unjudged",
        metavar="FILE",
        help="for the blind sheet of rewrites that lack a verdict; by default beside --verdicts",
    )
    add_settings(parser, EvaluateSettings)
    add_settings(parser, SummarySettings, "metrics and report")
    add_settings(parser, ReadSettings, "reading a predictions file")
    return parser


@command
def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments, runner = parser.parse_job(argv)
    settings = parse_settings(arguments, EvaluateSettings)
    summarising = parse_settings(arguments, SummarySettings)
    reading = parse_settings(arguments, ReadSettings)
    if not (arguments.output or arguments.review or arguments.verdicts):
        parser.error("give --output DIR, --review FILE.csv or --verdicts FILE")
    if arguments.unjudged and not arguments.verdicts:
        parser.error("--unjudged needs --verdicts")
    if runner.is_dry_run:
        parser.error("evaluate has no dry run")

    systems = open_systems(arguments.input, reading, settings.prediction_column)
    if arguments.review:
        if len(systems) > 1 and not all(isinstance(system, Run) for system in systems):
            parser.error("--review takes one --input, or several runs")
        reviewed = systems[0] if len(systems) == 1 else Run("", open_runs(arguments.input))
        rows = review_system(reviewed, files.absolute(arguments.review), settings)
        print(f"{many(rows, 'turn')} to review: {printable(arguments.review)}")
    judgement = None
    if arguments.verdicts:
        judgement = judge_systems(systems, arguments.verdicts, arguments.unjudged)
    if arguments.output:
        output = files.absolute(arguments.output)
        if len(systems) == 1:
            print_summary(score_system(systems[0], output, runner, summarising, settings))
        else:
            print_comparison(compare_systems(systems, output, runner, summarising, settings))
        print(f"Report: {printable(files.join(output, 'report.html'))}")
        # In a run's own folder the file would outlive the run, since --overwrite does not know it.
        if judgement and not RunFolder(output).holds_a_run():
            files.write_json(files.join(output, JUDGED), judgement.rows())
    if judgement:
        _print_judgement(judgement, arguments.verdicts)
    return 0


def _print_judgement(judgement: Judgement, verdicts: str) -> None:
    table = Table("", box=None, pad_edge=False)
    for heading in Judged._fields:
        table.add_column(heading, justify="right")
    for name, (sound, solved, *counts) in judgement.systems.items():
        table.add_row(name, score(sound), score(solved), *(f"{count:,}" for count in counts))
    Console(markup=False, highlight=False, emoji=False, width=200).print(table)
    if judgement.to_read:
        rewrites = many(judgement.to_read, "rewrite")
        where = f"{verdicts}, which does not exist yet" if judgement.is_new else verdicts
        print(printable(f"{rewrites} to judge, counted as harmful until then: {judgement.sheet}"))
        print(printable(f"Add their verdicts to {where}."))


if __name__ == "__main__":
    sys.exit(main())
