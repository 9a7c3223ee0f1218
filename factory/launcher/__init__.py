"""The one way that agents, set-up commands and checks are started."""
