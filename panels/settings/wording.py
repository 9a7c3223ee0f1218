"""What each setting is called on the page, and what it does."""

from typing import NamedTuple


class Wording(NamedTuple):
    label: str
    help: str = ""
    unset: str = "none"
    unit: str = ""
    example: str = ""


CHOICES: dict[str, tuple[object, ...]] = {"review": (("criteria", "code"), ("criteria",), ("code",), ())}
_WORDS = {
    "model": Wording("Model", "A role with no model of its own uses the developer's."),
    "prompt": Wording("Prompt", "What its agent is told with every request."),
    "description": Wording("Description", "The CEO assigns tasks by this."),
    "budget": Wording("Budget", "For one run. Passing it raises an alert and stops nothing.", unit="dollars"),
    "thinking": Wording("Thinking", "How hard the model reasons before it answers.", "the model's own"),
    "time_limit": Wording("Time limit", "For one turn.", unit="seconds"),
    "may_merge": Wording("Merge", "If not, each of its changes waits for your approval."),
    "may_change_tests": Wording("Change tests", "If not, the edit is blocked, and the diff is checked too."),
    "may_run_commands": Wording("Run commands", "If not, it can only read and edit files."),
    "may_use_network": Wording("Use the network", "For the commands that it runs. It needs confinement to hold."),
    "may_read_web": Wording("Read web pages", "It gets a tool that returns a page's text."),
    "may_see_images": Wording("See images", "Images reach the provider unchecked for secrets."),
    "allow_paths": Wording("Extra paths", "What it may reach beyond its own folder.", example="~/data"),
    "allow_hosts": Wording("Private hosts", "Hosts with no public address whose pages it may read."),
    "fallback_models": Wording(
        "Fallback models",
        "If its provider fails, a task goes on with these, in a new conversation.",
        example="provider/model",
    ),
    "cheaper_models": Wording("Cheaper models", "What may be picked for an easy task.", example="provider/model"),
    "skills": Wording("Skills", "Paths of pi skills."),
    "tools": Wording("Tools", "Commands that it can call.", example='{lint = {command = "ruff check"}}'),
    "mcp": Wording("MCP servers", "Servers whose tools it can call.", example='{docs = {command = "docs-server"}}'),
    "context_files": Wording("Context files", "Project files that it is given, where they exist."),
    "reviews_paths": Wording("Must review", "Changes to these paths need this role's review.", example="auth/**"),
    "check": Wording("Check", "A change merges only if this passes on it.", "none set", example="pytest -q"),
    "setup": Wording("Set-up", "Prepares each task's fresh folder.", example="uv sync"),
    "review": Wording("Reviews", "After the check: of the acceptance criteria, and of the code."),
    "workers": Wording("Workers", "How many tasks are worked on at once."),
    "checks": Wording("Checks at once", "How many checks may run side by side."),
    "check_timeout": Wording("Check time limit", "A check that takes longer fails.", unit="seconds"),
    "silence": Wording("Silence", "A worker that is silent this long is resumed.", unit="seconds"),
    "planner": Wording("Planner", "Who writes first plans. With auto it is OMA where that works, else the CEO."),
    "daily_cap": Wording(
        "Daily cap", "Once this is spent in a day, nothing new starts unless you say so.", unit="dollars"
    ),
    "document_runs": Wording("Document runs", "A documenter updates the docs at the end of each run."),
    "default_role": Wording("Default role", "Who does a task that names no role."),
}


def wording(name: str) -> Wording:
    return _WORDS.get(name) or Wording(name.removeprefix("may_").replace("_", " ").capitalize())
