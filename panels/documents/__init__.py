"""Documents: a tree of the project's files, each task's output and the record, with a viewer beside it."""
