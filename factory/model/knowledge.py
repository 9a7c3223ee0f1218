"""What the team keeps from one task for the next."""

from msgspec import Struct

ANSWERS = "answer"  # facts, by `policy.answers.key_of` their question


class Remembered(Struct, frozen=True, kw_only=True):
    """The person's answer to a worker's question."""

    id: str  # of the decision that it closed
    question: str
    options: tuple[str, ...]
    answer: str
    task: str  # that asked, as R1/T2
    title: str
    at: float
