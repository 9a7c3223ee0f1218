"""Runs the real interactive pi in the project's private tmux. It holds no policy."""
