"""Rewrite each user turn of the logs so that it stands alone."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pipelines import files
from pipelines.cli.faults import command
from pipelines.cli.flags import add_settings, parse_settings
from pipelines.cli.job_parser import JobParser
from pipelines.cli.preview import preview
from pipelines.cli.printing import print_outcome
from pipelines.readers import ReadSettings
from pipelines.run.folder import MANIFEST, STATISTICS
from pipelines.runners import HintSettings
from pipelines.stages.logs import Logs
from pipelines.stages.plan import rewrite_logs
from pipelines.stages.settings import JobSettings
from pipelines.summary import SummarySettings, print_summary
from schemas.settings import RewriteSettings, Settings

EXAMPLE_LOG = Path(__file__).with_name("example.jsonl")
# By their headings in --help. The Flex Template's parameters are made from these too.
SETTINGS: dict[str | None, type[Settings]] = {
    None: JobSettings,
    "reading": ReadSettings,
    "rewriting": RewriteSettings,
    "metrics and report": SummarySettings,
    "Dataflow": HintSettings,
}


def build_parser() -> JobParser:
    parser = JobParser(prog="cgm rewrite", description=__doc__)
    parser.add_argument(
        "--input",
        action="append",
        metavar="PATH",
        help="a file, folder or quoted glob; may be repeated; by default a bundled example",
    )
    parser.add_argument("--output", metavar="DIR", help="the same command resumes a run in it")
    parser.add_argument(
        "--after",
        action="extend",
        nargs="+",
        default=[],
        metavar="RUN",
        help="dialogues go on from these finished runs, whose files are passed over",
    )
    parser.add_argument(
        "--model", help="a checkpoint's folder or hub id, or a shipped one: default or large"
    )
    parser.add_argument(
        "--preview", type=int, metavar="N", help="show the first N dialogues, and write nothing"
    )
    for title, settings in SETTINGS.items():
        add_settings(parser, settings, title)
    return parser


@command
def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments, runner = parser.parse_job(argv)
    inputs = arguments.input or [str(EXAMPLE_LOG)]
    job = parse_settings(arguments, JobSettings)
    reading = parse_settings(arguments, ReadSettings)
    rewriting = parse_settings(arguments, RewriteSettings)
    summarising = parse_settings(arguments, SummarySettings)
    if arguments.preview is not None:
        if arguments.preview < 1:
            parser.error("--preview takes a number of dialogues, at least 1")
        logs = Logs.find(inputs, reading, arguments.after)
        preview(logs, arguments.preview, arguments.model, rewriting, job.sample or 1)
        return 0
    if not arguments.output:
        parser.error("give --output DIR, or --preview N to write nothing")

    folder = rewrite_logs(
        inputs,
        arguments.output,
        runner,
        model_name=arguments.model,
        after=arguments.after,
        job=job,
        reading=reading,
        rewriting=rewriting,
        summarising=summarising,
    )
    if not runner.is_dry_run and folder.has(MANIFEST):
        print_summary(files.read_json(folder.path(STATISTICS)))
        print_outcome(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
