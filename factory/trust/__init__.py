"""Whether a project's `.factory/` is the person's own, or arrived from elsewhere and has yet to be accepted."""
