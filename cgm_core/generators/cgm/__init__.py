"""CGM: a causal language model with a copy head, and its decoders."""
