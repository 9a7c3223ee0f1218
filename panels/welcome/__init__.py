"""The first launch: from nothing to a first run."""
