"""T-Ptr-lambda (Su et al. 2019): a Transformer that rewrites by pointing at its input."""
