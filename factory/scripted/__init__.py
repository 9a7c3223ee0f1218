"""A model that answers from a script, for the demo, the tests and X1."""
