"""The HTML pages: one file each, which opens offline and in which users' text stays text."""
