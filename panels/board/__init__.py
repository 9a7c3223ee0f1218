"""The board: a run's tasks in columns by state, and what todo.txt offers."""
