"""The pages as data, and the drivers that put them on TUIOS or tmux."""
