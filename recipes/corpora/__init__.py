"""The public sets of `$CGM_DATA`, built from their sources. docs/corpora.md describes them."""
