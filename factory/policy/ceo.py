"""Rules for the CEO's side of its conversation."""

from factory.model.message import CEO, Delivery
from factory.model.run import Run, RunState
from factory.policy.state import Draft, State


def replied(draft: Draft, message: str, reply: str) -> None:
    draft.put_message(draft.messages[message], delivery=Delivery.CLOSED, reply=reply)
    draft.log(None, "ceo.said", reply)


def announce(draft: Draft, occasion: str, text: str) -> None:
    """Words from the record. They stand in the conversation that the person reads, and no model is called."""
    draft.send(CEO, occasion, delivery=Delivery.CLOSED, reply=text)


def current_run(state: State) -> Run | None:
    """The run that a message to the CEO is about: the newest that is open, and under way rather than queued."""
    still_open = (run for run in state.runs.values() if run.state is not RunState.FINISHED)
    return max(still_open, key=lambda run: (run.admitted, run.created), default=None)
