"""Read logs into Parquet, in whole and ordered dialogues. `rewrite` takes the folder as input."""

import sys
from collections.abc import Sequence

from pipelines.closing import print_closing
from pipelines.command import BEAM_FLAGS, Parser, add_settings, command, parse_settings
from pipelines.jobs import JobSettings, ingest_logs
from pipelines.readers import ReadSettings
from pipelines.run_folder import MANIFEST
from pipelines.runners import choose_runner


def build_parser() -> Parser:
    parser = Parser(prog="cgm ingest", description=__doc__, epilog=BEAM_FLAGS)
    parser.add_argument(
        "--input",
        action="append",
        required=True,
        metavar="PATH",
        help="a file, folder or quoted glob; may be repeated",
    )
    parser.add_argument("--output", required=True, metavar="DIR", help="where the Parquet goes")
    add_settings(parser, JobSettings)
    add_settings(parser, ReadSettings, "reading")
    return parser


@command
def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments, beam_flags = parser.parse_known_args(argv)
    runner = choose_runner(beam_flags, own_flags=parser.flags())
    job, reading = parse_settings(arguments, JobSettings), parse_settings(arguments, ReadSettings)
    folder = ingest_logs(arguments.input, arguments.output, runner, job=job, reading=reading)
    if not runner.is_dry_run and folder.has(MANIFEST):
        manifest = folder.read_manifest()
        print(f"{manifest['turns']:,} turns in {manifest['dialogues']:,} dialogues.")
        print_closing(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
