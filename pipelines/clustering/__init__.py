"""The work of `cgm topics`."""
