"""Generators: an example in, a candidate and its evidence out. `kinds` lists them."""
