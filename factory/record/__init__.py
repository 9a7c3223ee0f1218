"""The record: one SQLite database a project, and plain files written from it."""
