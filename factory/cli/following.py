"""Follows a run until nothing can move without a person, showing its progress."""

import sys
import threading
from contextlib import suppress

import click

from factory.api.client import Client
from factory.api.connection import EngineAway
from factory.api.notices import Changed, Live
from factory.cli.output import event_line, headline, one_line, print_outcome, progress
from factory.errors import FactoryError
from factory.record.reader import Reader
from factory.views.outcome import Outcome, outcome

WAITING_FOR_A_PERSON = 3
_ENGINE_DEATHS = 20
_UNSHOWN = ("worker.said", "task.checked", "message.delivered")


def await_rest(client: Client, run: str) -> Outcome:
    """An engine that dies meanwhile is started again; one that is stopped has paused the run."""
    for _ in range(_ENGINE_DEATHS):
        with _Progress(client, run), suppress(EngineAway):
            return client.post(f"/runs/{run}/wait", None, Outcome)
        if not (result := client.read(outcome, run)).moving:
            return result
    raise FactoryError("The engine keeps dying. See .factory/engine.log.")


def follow(client: Client, started: Outcome, as_json: bool, detach: bool = False) -> None:
    """Print the outcome, and exit with the code that goes with it."""
    assert started.run
    try:
        result = started if detach else await_rest(client, started.run)
    except KeyboardInterrupt:
        progress("\nThe run goes on. `factory wait` follows it again, and `factory stop` ends the work.")
        sys.exit(130)
    print_outcome(result, as_json)
    if not detach and result.state != "finished":
        sys.exit(WAITING_FOR_A_PERSON)


def await_proposal(client: Client, started: Outcome, as_json: bool, detach: bool) -> None:
    """Like `follow`, but only until the CEO has made its proposal: the run's tasks may go on for hours."""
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


class _Progress:
    """Events as they happen, and on a terminal a last line that says what is going on."""

    def __init__(self, client: Client, run: str) -> None:
        self._client, self._run = client, run
        self._lock = threading.Lock()
        self._over = False
        self._shown = client.read(Reader.last_event)
        self._headline, self._live = "", Live()

    def __enter__(self) -> None:
        threading.Thread(target=self._show, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._over = True
            self._status("")
            self._print_events()

    def _show(self) -> None:
        with suppress(FactoryError, OSError):
            for notice in self._client.notices(screen=False):
                with self._lock:
                    if self._over:
                        return
                    self._status("")
                    if isinstance(notice, Changed):
                        self._print_events()
                        if sys.stderr.isatty():
                            self._headline = headline(self._client.read(outcome, self._run))
                    elif isinstance(notice, Live):
                        self._live = notice
                    doing = (f"{key.rpartition('/')[2]} {what}" for key, what in self._live.doing.items())
                    self._status(" · ".join((self._headline, *doing)))

    def _print_events(self) -> None:
        """From the record, so that what happened before the stream opened is shown too."""
        for event in self._client.read(Reader.events, "run = ? AND id > ? ORDER BY id", self._run, self._shown):
            self._shown = event.id
            if event.kind not in _UNSHOWN:
                progress(event_line(event))

    def _status(self, text: str) -> None:
        if sys.stderr.isatty():
            import shutil

            line = one_line(text, shutil.get_terminal_size().columns - 1)
            click.echo("\r\x1b[K" + click.style(line, dim=True), err=True, nl=False)
