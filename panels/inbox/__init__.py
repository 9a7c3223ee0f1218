"""Home, right: the decisions that wait for the person."""
