"""The Settings page: roles, the project, providers and keys, history, and what is installed."""
