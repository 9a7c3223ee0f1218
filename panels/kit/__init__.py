"""What every panel is built from. Start at `panel.Panel`."""
