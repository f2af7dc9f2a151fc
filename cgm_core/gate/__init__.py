"""The gate: whether a turn needs a rewrite, and whether its history applies."""
