import sys

import click

from factory.api.client import Client
from factory.api.requests import Answer, StartRun
from factory.cli.following import WAITING_FOR_A_PERSON, await_rest
from factory.cli.options import json_option
from factory.cli.output import print_outcome, progress
from factory.cli.preparing import get_ready
from factory.views.outcome import outcome

_WATCHABLE_PAUSE = 2.0


@click.command("demo")
@click.option("--headless", is_flag=True, help="Open no interface: answer the demo's decisions, and print the outcome.")
@json_option
def command(headless: bool, as_json: bool) -> None:
    """Watch a sample project being built. It needs no key.

    The model is scripted and its prices are made up. The workers, git, checks and merges are real.
    """
    from factory.demo.sample import make_sample
    from factory.demo.script import script
    from factory.programs.install import require

    headless = headless or as_json or not sys.stdout.isatty()
    for name in ("git", "pi-durable", "ocr"):
        require(name, progress)
    client = Client(project := make_sample(0.0 if headless else _WATCHABLE_PAUSE))
    progress(f"A demo on a scripted model, with real pi, git and checks, in {project.root}")
    get_ready(client)
    client.post("/runs", StartRun(goal=script().goal))
    if not headless:
        from factory.demo.showing import show

        show(client, progress)
        return
    try:
        while expected := [d for d in await_rest(client, "R1").decisions if d.kind in ("plan", "question")]:
            progress(f"The demo answers {expected[0].id} for you: {expected[0].options[0]}")
            client.post(f"/decisions/{expected[0].id}", Answer(choice=expected[0].options[0]))
    finally:
        client.stop()
    print_outcome(result := client.read(outcome), as_json)
    if result.state != "finished":
        sys.exit(WAITING_FOR_A_PERSON)
