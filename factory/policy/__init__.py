"""The rules of the factory. Pure: a rule changes a draft of the state, and `jobs` says what should run."""
