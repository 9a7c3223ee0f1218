"""A typed question for the decision model, and the record of one."""

from typing import Literal

from msgspec import Struct

Topic = Literal["model", "duplicate", "failure", "merge", "trial"]
DECISION_MODEL = "decision-model"  # its name among the roles and providers in the costs
YES = "yes"
LIMIT_SECONDS = 3.0  # after this the plain rule applies


class Question(Struct, frozen=True, kw_only=True):
    topic: Topic
    text: str
    state: dict[str, str]  # what it is asked about
    options: dict[str, str] = {}  # name to description; with none, the answer is the chance of yes


class Answer(Struct, frozen=True):
    choice: str  # an option, or YES
    probability: float


class Cheaper(Struct, frozen=True, kw_only=True):
    """A model that a task is given in place of its role's own."""

    role: str
    provider: str
    model: str
    instead_of: str  # as provider/model
    prices: tuple[float, ...] | None  # of the role's own, for one token of input, output, cache read and cache write


class Asked(Struct, frozen=True, kw_only=True, omit_defaults=True):
    at: float
    run: str
    task: str
    topic: Topic
    question: str
    options: tuple[str, ...] = ()
    model: str
    answer: Answer | None
    trouble: str = ""  # why there is no answer
    seconds: float
    cost: float | None  # None if unknown
    effect: str = ""  # empty if the plain rule applied
    cheaper: Cheaper | None = None
