from panels.kit.latest import Latest as Latest
