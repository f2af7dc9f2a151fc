"""What the commands share: flags, faults, and what is shown in the terminal."""
