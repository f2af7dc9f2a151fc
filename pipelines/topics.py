"""Rank what people ask about in finished runs."""

import sys
from collections.abc import Sequence

from pipelines.cli.faults import command
from pipelines.cli.flags import add_settings, parse_settings
from pipelines.cli.job_parser import JobParser
from pipelines.clustering.job import REPORT, find_topics, read_topics
from pipelines.clustering.settings import TopicSettings
from pipelines.report.terminal import printable
from pipelines.report.wording import many

_PRINTED = 10


def build_parser() -> JobParser:
    parser = JobParser(prog="cgm topics", description=__doc__)
    parser.add_argument(
        "--input",
        action="append",
        required=True,
        metavar="RUN",
        help="the folder of a finished rewrite; may be repeated for several days' runs",
    )
    parser.add_argument(
        "--output", required=True, metavar="DIR", help="for the tables and the page"
    )
    add_settings(parser, TopicSettings)
    return parser


@command
def main(argv: Sequence[str] | None = None) -> int:
    arguments, runner = build_parser().parse_job(argv)
    settings = parse_settings(arguments, TopicSettings)
    folder = find_topics(arguments.input, arguments.output, runner, settings)
    if not runner.is_dry_run and folder.has(REPORT):
        topics = read_topics(folder)
        turns = sum(topic["turns"] for topic in topics)
        print(f"{many(len(topics), 'topic')} in {many(turns, 'user turn')}")
        for topic in topics[:_PRINTED]:
            print(
                f"{topic['turns']:>9,} {topic['turns'] / turns:>4.0%}  {printable(topic['name'])}"
            )
        print(f"Report: {printable(folder.path(REPORT))}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
