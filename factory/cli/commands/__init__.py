"""One module a command. The file name is the command name, and `command` is its entry."""
