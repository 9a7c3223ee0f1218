"""The CEO: its conversation, its planner and what it may read."""
