"""Decoders: prompts in, token ids and their probabilities out."""
