"""What the welcome asks, in order. Every step runs in a thread."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from factory.api.client import Client
from factory.api.requests import Note
from factory.errors import BadInput
from factory.git.command import git_sync
from factory.paths import Project
from factory.projects import adoption
from factory.settings import editing, key_file, keys
from factory.settings.project import load_settings, write_starter
from factory.verification.detect import propose_check
from panels.kit.panel import Panel
from panels.kit.rows import Row, paragraph
from panels.settings import connecting
from panels.settings.interview import Ask, Done, Next, Option, said
from panels.welcome.needs import has_model

STAGES = ("Provider", "Model", "Check", "Git", "Start")
_DEMO = "To look around first, run `factory demo`: it needs no key."


class Steps:
    def __init__(self, client: Client) -> None:
        self.client, self.project = client, client.project

    def first(self) -> Ask:
        try:
            if not self.project.has_repository:
                adoption.refuse_home(self.project)
        except BadInput:
            return self.elsewhere(f"This folder holds all your files, so it cannot be a project. {_DEMO}")
        return self.check() if has_model(self.project) else self.provider()

    def elsewhere(self, about: str) -> Ask:
        def go_to(typed: str) -> Done:
            if not typed:
                raise BadInput("Type a folder, such as ~/projects/shop.")
            path = self.project.root / Path(typed).expanduser()
            other = Project.holding(path) if path.is_dir() and any(path.iterdir()) else adoption.new_project(path)
            adoption.refuse_home(other)
            return Done(f"Opening {other.root}", lambda panel: panel.steer("switch_to", other))

        return Ask("Which folder shall we work in?", about, entered=go_to, placeholder="A new or an existing folder")

    def provider(self) -> Ask:
        project, lines = self.project, keys.provider_lines()
        offers = [found for found in keys.found_keys() if not key_file.stored_key(found.provider)]
        offered = {found.provider for found in offers if not found.reason}
        found = [
            Option(
                f"{one.provider}  {one.masked}",
                partial(connecting.take_key, project, one, self.model),
                f"{'unusable, ' if one.reason else ''}in {connecting.where_found(one)}",
                one.reason,
            )
            for one in sorted(offers, key=lambda one: bool(one.reason))
        ]
        ready = [
            Option(f"{one.name}  {one.masked}", partial(self.model, one.name), "ready")
            for one in lines
            if one.usable and one.name not in offered
        ]
        others = [
            Option(one.name, partial(connecting.ask_key, project, one.name, self.model), "enter a key")
            for one in lines
            if not one.usable
        ]
        server = Option("A local or other server", partial(connecting.ask_server, project, self.model), "by address")
        usable = sum(not one.obstacle for one in found)
        options = [*ready, *found[:usable], *others[:3], server, *others[3:], *found[usable:]]
        return Ask(
            "Who serves your models?", _DEMO, options, lambda _: [], placeholder="Type to narrow", stage="Provider"
        )

    def model(self, name: str) -> Ask:
        about = "Every role starts with it. One tiny request tries it."
        return connecting.ask_model(
            [name], self.trial, about, f"Trying {name}. The first time, X1 proves that secrets stay here…"
        )

    def trial(self, name: str, model: str) -> Ask:
        trial = connecting.try_model(self.client, name, model)
        if trial.passed:
            return self.keep(name, model, said(True, trial.detail))
        options = [
            Option("Try again", partial(self.trial, name, model)),
            Option("Enter another key", partial(connecting.ask_key, self.project, name, self.model)),
            Option("Choose another model", partial(self.model, name)),
            Option("Choose another provider", self.provider),
            Option("Keep it anyway", partial(self.keep, name, model)),
        ]
        news = said(False, trial.detail)
        return Ask("That did not work. What now?", options=options, news=news, busy="One moment…", stage="Model")

    def keep(self, name: str, model: str, news: Sequence[Row] = ()) -> Ask:
        self._set({"roles.developer.provider": name, "roles.developer.model": model})
        return replace(self.check(), news=news)

    def check(self) -> Ask:
        written = load_settings(self.project).project
        if written.check:
            return self.git()

        def use(check: str, setup: str = "") -> Ask:
            self._set({"project.check": check or None, "project.setup": written.setup or setup or None})
            return self.git()

        proposal = propose_check(self.project.root)
        about = "A change merges only if this command passes on it."
        typed = Ask("Your check", about, entered=use, placeholder="Such as: pytest -q", stage="Check")
        if proposal is None:
            options = [Option("Decide later", self.git, "a plan can bring its own"), Option("Type one", lambda: typed)]
            return Ask("How is work checked?", f"{about} No tests were found here.", options, stage="Check")
        options = [
            Option(proposal.check, partial(use, proposal.check, proposal.setup), "found here"),
            Option("Type another", lambda: replace(typed, entered=partial(use, setup=proposal.setup))),
        ]
        about += f" Each task's folder is first set up with: {proposal.setup}" if proposal.setup else ""
        return Ask("How is work checked?", about, options, stage="Check")

    def git(self) -> Ask:
        if self.project.has_repository:
            return self.start()

        def begin() -> Ask:
            done, *left_out = adoption.start_repository(self.project).describe(most=4)
            editing.tell_engine(self.project)
            news = [*said(True, done), *paragraph("\n".join(left_out), "warn", indent=2)]
            return replace(self.start(), news=news, final=True)

        options = [
            Option("Start one here", begin, self.project.name),
            Option("Work in another folder", partial(self.elsewhere, "")),
            Option("Not now", partial(Done, "Work needs a repository. `factory init` starts one.")),
        ]
        about = "Each task works on a branch of its own. Ignored files, .env files and secrets are left out."
        return Ask("Start a git repository?", about, options, busy="Looking for secrets…", stage="Git")

    def start(self) -> Ask:
        def take_over(note: str) -> Next:
            self.client.post("/takeover", Note(note=note))
            return Done("The CEO is reading the project. Its plan will wait for your approval.")

        note = Ask(
            "Anything the CEO should know?",
            "It reads AGENTS.md, the documents and the history, and proposes a plan.",
            entered=take_over,
            placeholder="Optional. Enter starts",
            busy="Starting…",
            stage="Start",
        )
        options = [Option("Type a goal, or paste a plan", partial(Done, then=_to_goal_box))]
        if set(git_sync(self.project.root, "ls-files").splitlines()) - {"README.md", ".gitignore"}:
            options.append(Option("Take over the work that is here", lambda: note))
        about = "You approve each plan before any worker starts. `factory demo` shows a whole run, at no cost."
        return Ask("Ready. How shall we start?", about, options, stage="Start")

    def _set(self, changes: dict[str, object]) -> None:
        write_starter(self.project)
        editing.change(self.project, changes)


def _to_goal_box(panel: Panel[Any]) -> None:
    panel.go("overview", "goal")
