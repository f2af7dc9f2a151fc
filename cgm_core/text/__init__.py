"""Words, edits and the rules on them. No model is involved."""
