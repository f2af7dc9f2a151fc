"""Faults told in one line, and the exit status that each has."""

import functools
import sys
from collections.abc import Callable, Sequence

from pipelines.report.terminal import printable
from schemas.errors import AccountingError, InputError

Main = Callable[[Sequence[str] | None], int]


def command(main: Main) -> Callable[..., int]:
    """Decorate a `main(argv)`, so that a fault that the user can mend prints no traceback."""

    @functools.wraps(main)
    def guarded(argv: Sequence[str] | None = None) -> int:
        try:
            return main(argv)
        except InputError as error:
            print(f"error: {printable(str(error))}", file=sys.stderr)
            return 2
        except AccountingError as error:
            print(f"error: {printable(str(error))}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("interrupted: repeat the command to go on", file=sys.stderr)
            return 1

    return guarded
