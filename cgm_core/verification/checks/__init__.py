"""The checks of the faithfulness rule. Each yields the words at fault in a `Change`."""
