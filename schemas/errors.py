"""Faults that the user can mend. The commands print them in one line and exit with status 2."""


class InputError(ValueError):
    """The arguments, the logs or the output folder cannot be used."""


class CheckpointError(InputError):
    """A checkpoint or its backbone is missing, damaged or of an unknown format."""


class AccountingError(RuntimeError):
    """Rows were lost or doubled, so the run gets no manifest. The exit status is 1."""
