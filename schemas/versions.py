"""Versions of what is written to disk. Raising one needs a migration from every earlier value."""

VERSION = "0.1.0"  # of the package
OUTPUT_FORMAT = 2
CHECKPOINT_FORMAT = 1
