"""Dialogues that no single record shows: trees, reply chains, and requests that repeat turns."""
