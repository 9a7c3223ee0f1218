"""Merges: the changes on their way to the main line, their pull requests, findings and diffs."""
