"""The editor: one pass of the gate's encoder, which also proposes a rewrite."""
