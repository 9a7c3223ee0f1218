"""A sample project, taken to its end by real workers on a scripted model."""
