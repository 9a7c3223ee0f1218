"""The Textual panels: they show what the engine knows and send it commands."""
