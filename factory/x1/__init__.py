"""X1: the proof, on this machine, that no secret leaves it. reference/acceptance-tests.md defines it."""
