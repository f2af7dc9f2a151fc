"""From `--input` to splits: find the files, recognise each, and divide it."""
