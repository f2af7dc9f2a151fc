"""A chat message as a turn, for the library and the readers of files alike."""
