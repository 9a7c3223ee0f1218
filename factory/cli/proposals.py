"""Waits for the CEO's proposal rather than for the whole run, whose tasks may go on for hours."""

import sys
from contextlib import suppress

from factory.api.client import Client
from factory.api.connection import EngineAway
from factory.cli.following import WAITING_FOR_A_PERSON, follow
from factory.cli.output import print_outcome, progress
from factory.views.outcome import Outcome


def await_proposal(client: Client, started: Outcome, as_json: bool, detach: bool) -> None:
    """Print the outcome, and exit with the code that goes with it."""
    result = None
    try:
        with suppress(EngineAway):
            result = None if detach else client.post(f"/runs/{started.run}/replan/wait", None, Outcome)
    except KeyboardInterrupt:
        progress("\nThe CEO goes on. Its proposal will be in `factory inbox`.")
        sys.exit(130)
    if result is None or not result.decisions:
        follow(client, started, as_json, detach)
        return
    print_outcome(result, as_json)
    sys.exit(WAITING_FOR_A_PERSON)
