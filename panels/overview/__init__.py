"""Home, left: the goal box, Progress, Problems and Completed."""
