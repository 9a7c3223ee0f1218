"""Deciding whether a change may merge."""
