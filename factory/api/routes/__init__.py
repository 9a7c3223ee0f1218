"""Every module here is loaded by the server, and adds its routes."""
