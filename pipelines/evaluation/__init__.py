"""What `evaluate` does: score a system again, compare several, and write a review sheet."""
