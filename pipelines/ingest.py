"""Read logs into Parquet, in whole and ordered dialogues. `rewrite` takes the folder as input."""

import sys
from collections.abc import Sequence

from pipelines.cli.faults import command
from pipelines.cli.flags import add_settings, parse_settings
from pipelines.cli.job_parser import JobParser
from pipelines.cli.printing import print_outcome
from pipelines.readers import ReadSettings
from pipelines.run.folder import MANIFEST
from pipelines.stages.plan import ingest_logs
from pipelines.stages.settings import JobSettings


def build_parser() -> JobParser:
    parser = JobParser(prog="cgm ingest", description=__doc__)
    parser.add_argument(
        "--input",
        action="append",
        required=True,
        metavar="PATH",
        help="a file, folder or quoted glob; may be repeated",
    )
    parser.add_argument("--output", required=True, metavar="DIR", help="where the Parquet goes")
    add_settings(parser, JobSettings, skip=["max_failed"])
    add_settings(parser, ReadSettings, "reading")
    return parser


@command
def main(argv: Sequence[str] | None = None) -> int:
    arguments, runner = build_parser().parse_job(argv)
    job, reading = parse_settings(arguments, JobSettings), parse_settings(arguments, ReadSettings)
    folder = ingest_logs(arguments.input, arguments.output, runner, job=job, reading=reading)
    if not runner.is_dry_run and folder.has(MANIFEST):
        manifest = folder.read_manifest()
        print(f"{manifest['turns']:,} turns in {manifest['dialogues']:,} dialogues.")
        print_outcome(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
