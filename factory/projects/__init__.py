"""Making a folder a project, and the list of those that the person has opened."""
