"""Write a run's rewrites back into the logs' own form, or as messages, turns or pairs."""

import sys
from collections.abc import Sequence

from pipelines.cli.faults import command
from pipelines.cli.flags import add_settings, parse_settings
from pipelines.cli.job_parser import JobParser
from pipelines.report.terminal import printable
from pipelines.report.wording import many
from pipelines.writers.exporting import Exported, ExportSettings, export_runs
from pipelines.writers.filetypes import WRITERS

_UNITS = {"original": "record", "openai": "dialogue", "turns": "user turn", "pairs": "pair"}


def build_parser() -> JobParser:
    parser = JobParser(prog="cgm export", description=__doc__)
    parser.epilog = "Beam's flags for a store, such as --s3_endpoint_url, go on the same line."
    parser.add_argument(
        "--input",
        action="append",
        required=True,
        metavar="RUN",
        help="the folder of a finished rewrite; may be repeated for several days' runs",
    )
    parser.add_argument(
        "--output", required=True, metavar="FILE", help=f"ends in one of {', '.join(WRITERS)}"
    )
    add_settings(parser, ExportSettings)
    return parser


@command
def main(argv: Sequence[str] | None = None) -> int:
    arguments, _ = build_parser().parse_job(argv)
    settings = parse_settings(arguments, ExportSettings)
    _print(export_runs(arguments.input, arguments.output, settings))
    return 0


def _print(exported: Exported) -> None:
    for warning in exported.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    print(printable(f"{many(exported.records, _UNITS[exported.view])} in {exported.path}"))
    if exported.left_out:
        print(f"{many(sum(exported.left_out.values()), 'user turn')} left out:")
    for cause, count in exported.left_out.items():
        print(f"{count:>9,}  {cause}")


if __name__ == "__main__":
    sys.exit(main())
