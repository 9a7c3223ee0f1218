"""What `factory setup` and `factory doctor` do and report."""
