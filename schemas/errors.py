"""Faults that the user can mend. The commands print them in one line and exit with status 2."""


class InputError(ValueError):
    """The arguments, the logs or the output folder cannot be used."""


class CheckpointError(InputError):
    """A checkpoint or its backbone is missing, damaged or of an unknown format."""


class DamagedPart(InputError):
    """A file of a run's folder is missing, or is not as the run wrote it."""


class AccountingError(RuntimeError):
    """Rows were lost or doubled, so the run gets no manifest. The exit status is 1."""


class ModelError(RuntimeError):
    """The device failed, or the model did on many turns, so no row is kept. The status is 1."""
