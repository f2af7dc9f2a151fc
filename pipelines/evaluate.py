"""Score a finished run or a file of predictions, compare several, or write a review sheet."""

import sys
from collections.abc import Sequence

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
from pipelines.evaluation.systems import Run, open_systems
from pipelines.readers import ReadSettings
from pipelines.report.terminal import printable
from pipelines.report.wording import many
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
    if not arguments.output and not arguments.review:
        parser.error("give --output DIR, --review FILE.csv, or both")
    if runner.is_dry_run:
        parser.error("evaluate has no dry run")

    systems = open_systems(arguments.input, reading, settings.prediction_column)
    if arguments.review:
        if len(systems) > 1 and not all(isinstance(system, Run) for system in systems):
            parser.error("--review takes one --input, or several runs")
        reviewed = systems[0] if len(systems) == 1 else Run("", open_runs(arguments.input))
        rows = review_system(reviewed, files.absolute(arguments.review), settings)
        print(f"{many(rows, 'turn')} to review: {printable(arguments.review)}")
    if arguments.output:
        output = files.absolute(arguments.output)
        if len(systems) == 1:
            print_summary(score_system(systems[0], output, runner, summarising, settings))
        else:
            print_comparison(compare_systems(systems, output, runner, summarising, settings))
        print(f"Report: {printable(files.join(output, 'report.html'))}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
