"""A task typed on the board is a line of todo.txt, accepted at once. If the engine refuses it, it stays offered."""

from factory.api.client import Client
from factory.errors import BadInput
from factory.integrations.todo import offers_in, read_lines, todo_file


def add_task(client: Client, text: str) -> str:
    """Gives the task as R1/T2."""
    line, path = " ".join(text.split()), todo_file(client.project)
    if not (typed := offers_in([line])):
        raise BadInput("In todo.txt that is a ticked or an empty line. Begin it with another word.")
    client.project.adopt()
    if line not in read_lines(path):
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{line}\n")  # the last line may lack its end
    return client.post(f"/todo/{typed[0].id}/accept", None, str)
