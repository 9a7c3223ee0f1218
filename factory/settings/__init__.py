"""The settings of a project, the config of a user, and their keys."""
