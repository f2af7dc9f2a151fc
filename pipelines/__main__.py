"""The `cgm` command: `cgm rewrite ...` is `python -m pipelines.rewrite ...`."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from pipelines.cli.faults import command
from pipelines.cli.flags import Parser
from pipelines.run.code import code_version

COMMANDS = {
    "rewrite": "rewrite each user turn of the logs so that it stands alone",
    "ingest": "read logs into Parquet",
    "train": "train a checkpoint on your own logs",
    "evaluate": "score finished runs, and compare two",
    "export": "write the rewrites back into your own file",
    "topics": "rank what people ask about",
}


@command
def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = Parser(
        prog="cgm",
        usage="cgm [--version] COMMAND [--help] ...",
        description="\n".join(f"{name:<10}{purpose}" for name, purpose in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"cgm {code_version()}")
    parser.add_argument("command", choices=COMMANDS, help=argparse.SUPPRESS)
    # Only the chosen command is imported: `train` alone would cost the others seconds.
    chosen = parser.parse_args(words[:1] or ["--help"]).command
    status: int = importlib.import_module(f"pipelines.{chosen}").main(words[1:])
    return status


if __name__ == "__main__":
    sys.exit(main())
