"""A checkpoint's files, its backbones and their adapters."""
