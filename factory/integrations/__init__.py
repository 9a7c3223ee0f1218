"""Services outside the factory."""
