"""Everything the factory asks of git."""
