"""Faults and warnings told in one line, and the exit status that each has."""

import functools
import logging
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from pipelines.report.terminal import printable
from pipelines.run.lifecycle import Resumable
from schemas.errors import AccountingError, InputError, ModelError

Main = Callable[[Sequence[str] | None], int]

_SECRET_FLAG = re.compile(r"--\S*(secret|token|password|key)\S*")


def command(main: Main) -> Callable[..., int]:
    """Decorate a `main(argv)`, so that a fault that the user can mend prints no traceback."""

    @functools.wraps(main)
    def guarded(argv: Sequence[str] | None = None) -> int:
        _guard_the_log()
        try:
            return main(argv)
        except InputError as error:
            _tell(f"error: {error}")
            return 2
        except (AccountingError, ModelError) as error:
            _tell(f"error: {error}")
            return 1
        except Resumable as interrupt:
            flags = _to_resume(sys.argv[1:] if argv is None else argv)
            _tell("interrupted: this command goes on, and keeps the finished parts:")
            _tell(f"  cgm {interrupt.command} {shlex.join(flags)}")
            return 1
        except KeyboardInterrupt as interrupt:
            _tell(f"interrupted: {str(interrupt) or 'repeat the command to go on'}")
            return 1

    return guarded


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr)


def _to_resume(flags: Sequence[str]) -> Iterator[str]:
    """Without --overwrite and its value, and without secrets: this may go to a log."""
    for before, word in pairwise(["", *flags]):
        name, equals, _ = word.partition("=")
        if name == "--overwrite" or (before == "--overwrite" and not word.startswith("-")):
            continue
        if equals and _SECRET_FLAG.fullmatch(name):
            yield f"{name}=..."
        else:
            yield "..." if "=" not in before and _SECRET_FLAG.fullmatch(before) else word


class _PlainLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"{record.levelname.lower()}: {printable(record.message)}"


def _guard_the_log() -> None:
    """Warnings name files and columns, which may hold a terminal's control codes."""
    logging.basicConfig()
    for handler in logging.getLogger().handlers:
        if type(handler) is logging.StreamHandler:
            handler.setFormatter(_PlainLine())
