"""The team, and what it keeps: answers and notes."""

from factory.api.route import route
from factory.engine.core import Engine
from factory.model.knowledge import ANSWERS, Remembered
from factory.policy import answers
from factory.views import brakes, knowledge, team

route("GET", "/team")(team.team)
route("GET", "/notes")(knowledge.notes)
route("GET", "/answers")(knowledge.answers)
route("GET", "/brakes")(brakes.brakes)


@route("POST", "/answers/{answer}/forget")
async def forget(engine: Engine, answer: str) -> list[Remembered]:
    """Forget one remembered answer, or "all". The next worker to ask reaches the person."""
    chosen = engine.record.facts(ANSWERS, Remembered)
    if answer.lower() != "all":
        name = knowledge.answer(engine.record, answer).id
        chosen = {key: known for key, known in chosen.items() if known.id == name}
    engine.apply(answers.forget, chosen)
    return list(chosen.values())
