"""From a record's keys and values to a turn's fields."""
