"""A run as its folder has it: the files, the counts, the fingerprints and the progress."""
