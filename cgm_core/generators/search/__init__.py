"""Token-by-token decoding, which CGM and T-Ptr-lambda share."""
