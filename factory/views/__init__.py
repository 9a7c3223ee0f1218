"""What the record says, in the shapes that panels, the CLI and the HTTP API all show."""
