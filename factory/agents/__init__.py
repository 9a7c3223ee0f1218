"""The agents: pi for workers and reviewers, and the CEO."""
