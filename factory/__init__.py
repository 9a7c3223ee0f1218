"""The rules, the record and the engine of the factory."""
