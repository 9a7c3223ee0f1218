"""Gitea: pushed branches, pull requests and issues."""
