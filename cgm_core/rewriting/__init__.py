"""`Rewriter`, and the steps that a turn goes through."""
