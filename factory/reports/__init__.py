"""The record as text for people: the files of a run, and what the CLI prints."""
