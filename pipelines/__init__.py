"""The Beam pipeline and the commands."""
