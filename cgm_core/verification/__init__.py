"""The one step that judges every candidate: hard rules, a learned verifier, and a confidence."""
