"""A run in, one file out: the user's own file with the rewrites in it, or a plain view."""
