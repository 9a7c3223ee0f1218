"""The engine's HTTP API, and the client that panels and the CLI use."""
