"""Project, right: the conversation with the CEO."""
