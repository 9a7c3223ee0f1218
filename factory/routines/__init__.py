"""Routines: work that starts by itself, on a cron schedule."""
