"""What a run is made of. Plain values, no I/O."""
