"""Project, left: the plan, its editor, past runs and other projects."""
