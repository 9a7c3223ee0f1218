"""Finding and installing the outside programs that the factory runs."""
