"""Workers, top left: who is on what, and which slot shows whom."""
