"""Every outside program: what it is for, which version will do, and where ours comes from."""

import sys

from msgspec import Struct


class Entry(Struct, frozen=True, kw_only=True):
    purpose: str
    version: str = ""  # of our own copy
    conda: str = ""  # its package on conda-forge
    npm: str = ""  # its package on npm
    beside: tuple[tuple[str, str], ...] = ()  # more npm packages, with versions
    file: str = ""  # a pattern for what callers get, inside our copy; empty for the folder itself
    oldest: tuple[int, ...] = ()  # the oldest version accepted from PATH
    version_flag: str = "--version"
    required: bool = False
    in_setup: bool = True
    advice: str = "Run `factory setup`."

    @property
    def installable(self) -> bool:
        return bool(self.conda or self.npm)


CATALOGUE = {
    "node": Entry(purpose="runs pi and the CEO", conda="nodejs", version="24.16.0", oldest=(22, 19), required=True),
    "git": Entry(purpose="worktrees and merges", conda="git", version="2.56.0", oldest=(2, 38), required=True),
    # Before 3.5, tmux cannot pass modified keys on in the form that pi reads.
    "tmux": Entry(
        purpose="holds the workers", conda="tmux", version="3.6a", oldest=(3, 5), version_flag="-V", required=True
    ),
    "pi": Entry(
        purpose="the workers' coding agent",
        npm="@earendil-works/pi-coding-agent",
        version="1.11.0",
        file="node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js",
        required=True,
    ),
    "pi-durable": Entry(
        purpose="keeps the CEO's conversation", npm="@earendil-works/pi-durable", version="1.6.1", required=True
    ),
    "rg": Entry(purpose="the agents' grep tool", conda="ripgrep", version="15.2.0", oldest=(13,)),
    "fd": Entry(purpose="the agents' find tool", conda="fd-find", version="10.4.2", oldest=(9,)),
    "bwrap": Entry(
        purpose="confines workers and checks",
        conda="bubblewrap" if sys.platform == "linux" else "",
        version="0.11.1",
        oldest=(0, 6),
        in_setup=sys.platform == "linux",
        advice="Run `factory setup`." if sys.platform == "linux" else "It exists only for Linux.",
    ),
    "ocr": Entry(
        purpose="code review",
        npm="@alibaba-group/open-code-review",
        version="1.12.4",
        # Not the package's launcher, which upgrades itself in the background.
        file="node_modules/@alibaba-group/ocr-*/bin/*",
    ),
    "oma": Entry(
        purpose="writes first plans; without it the CEO does",
        npm="@open-multi-agent/core",
        version="1.21.3",
        advice="Run `factory setup`, or set FACTORY_OMA to a folder whose node_modules holds @open-multi-agent/core.",
    ),
    "lazygit": Entry(purpose="the git pane", conda="lazygit", version="0.62.1"),
    "btop": Entry(purpose="the machine pane", conda="btop", version="1.4.5"),
    "tuios": Entry(
        purpose="the interface's windows; without it they open on tmux",
        advice="Install it from https://github.com/Gaurav-Gosain/tuios (Homebrew, Nix, the AUR or `go install`).",
    ),
    "tuios-web": Entry(
        purpose="the interface in a browser", advice="Install it from https://github.com/Gaurav-Gosain/tuios."
    ),
    "hunk": Entry(purpose="the diff viewer", advice="Run `npm install -g hunkdiff` or `brew install hunk`."),
    "tuxedo": Entry(purpose="the to-do list", advice="Run `brew install tuxedo`, or take one of its release binaries."),
    "gitea": Entry(purpose="a forge for our tests", conda="gitea", version="1.25.5", oldest=(1, 25), in_setup=False),
    "typescript": Entry(
        purpose="type-checks our TypeScript",
        npm="typescript",
        version="7.1.2",
        beside=(("@types/node", "24.19.3"),),
        in_setup=False,
    ),
}
