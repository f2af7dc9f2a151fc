"""Versions of what is written to disk. Raising one needs a migration from every earlier value."""

OUTPUT_FORMAT = 1
CHECKPOINT_FORMAT = 1
