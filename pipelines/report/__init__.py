"""How results are shown, on a page or in a terminal. In both, users' text stays text."""
