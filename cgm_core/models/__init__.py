"""Models: the prompt, the copy heads, CGM, the gate, and their checkpoints."""
