"""The command line of a command that runs on Beam."""

from argparse import Namespace
from collections.abc import Sequence

from pipelines.cli.flags import Parser, parse_settings
from pipelines.runners import HintSettings, Runner, choose_runner
from pipelines.runners.choosing import flags_of

_BEAM_FLAGS = (
    "Beam's own flags go on the same line, such as --runner DirectRunner (the default), "
    "DaskRunner or DataflowRunner. See docs/running.md."
)


class JobParser(Parser):
    def __init__(self, prog: str, description: str | None) -> None:
        super().__init__(prog=prog, description=description, epilog=_BEAM_FLAGS)

    def parse_job(self, argv: Sequence[str] | None) -> tuple[Namespace, Runner]:
        """The command's own arguments, and the runner that the other flags describe."""
        arguments, beam_flags = self.parse_known_args(argv)
        hints = parse_settings(arguments, HintSettings)
        return arguments, choose_runner(beam_flags, hints, flags_of(self))
