"""Rules for the CEO's side of its conversation."""

from factory.model.message import Delivery
from factory.policy.state import Draft


def replied(draft: Draft, message: str, reply: str) -> None:
    draft.put_message(draft.messages[message], delivery=Delivery.CLOSED, reply=reply)
    draft.log(None, "ceo.said", reply)
