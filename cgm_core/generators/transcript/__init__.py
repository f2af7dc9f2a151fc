"""CGM on a plain transcript: a dialogue is read once, and only edits are decoded."""
