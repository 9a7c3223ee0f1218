"""Where a folder stands, for taking it over: what its documents say, what is left to do, and how it is tested."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from factory.agents.ceo.reading import locate, visible_files
from factory.errors import BadInput
from factory.paths import Project
from factory.programs import install
from factory.verification.detect import Proposal, propose_check

MAX_DOCUMENTS = 12
MAX_EXCERPT = 5_000  # characters of one document
MAX_EXCERPTS = 24_000  # of them all
MAX_READ = 500_000  # searched for open items in one document
MAX_ITEMS = 60
MAX_LINE = 200
MAX_ENTRIES = 40
COMMITS = 15

# In order of worth. Plans count at the top and in the usual folders, not deep in the code or in what it vendors.
_TEXT = r"(\.(md|markdown|rst|txt|org|adoc))?"
_FOLDER = r"((docs?|notes|planning|\.claude)/)?"
_GUIDES = tuple(re.compile(name + _TEXT, re.IGNORECASE) for name in ("agents", r"(\.claude/)?claude", "readme"))
_TODO = re.compile(rf"{_FOLDER}([^/]*[-_ ])?(to-?dos?|backlog){_TEXT}", re.IGNORECASE)
_PLANS = re.compile(
    rf"{_FOLDER}(([^/]*[-_ ])?(plans?|roadmap|tasks)([-_ ][^/.]*)?{_TEXT}|plans/[^/]+\.md)", re.IGNORECASE
)
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[([ xX])\]\s+)?(\S.*)")
_TEST = re.compile(r"(?:^|/)(?:tests?/|specs?/|__tests__/|test_)|[._](?:test|spec)\.\w+$")
_LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "C": "c h",
        "C#": "cs",
        "C++": "cc cpp cxx hpp",
        "Dart": "dart",
        "Elixir": "ex exs",
        "Go": "go",
        "Haskell": "hs",
        "HTML": "html",
        "Java": "java",
        "JavaScript": "js jsx mjs cjs",
        "Kotlin": "kt",
        "Lua": "lua",
        "PHP": "php",
        "Python": "py",
        "R": "r",
        "Ruby": "rb",
        "Rust": "rs",
        "Scala": "scala",
        "Shell": "sh bash zsh",
        "SQL": "sql",
        "Swift": "swift",
        "TypeScript": "ts tsx mts",
        "Zig": "zig",
        "documents": "md rst adoc tex org",
    }.items()
    for suffix in suffixes.split()
}


class Document(Struct, frozen=True):
    path: str
    excerpt: str
    whole: bool


class Survey(Struct, frozen=True, kw_only=True):
    name: str
    files: int
    languages: dict[str, int]  # files in each, most first
    layout: dict[str, int]  # files in each top-level entry; a folder's name ends in a slash
    documents: tuple[Document, ...]
    open_items: tuple[str, ...]  # the first few, each as "path:line: text"
    open_count: int
    done_count: int
    commits: tuple[str, ...]  # newest first
    test_files: int
    proposal: Proposal | None  # of a check and its set-up

    def for_person(self) -> str:
        lines = self._summary()
        if self.commits:
            lines.append(f"Latest commit: {self.commits[0]}")
        if self.documents:
            lines.append(f"Read: {', '.join(document.path for document in self.documents)}")
        return "\n".join(lines + self._items(8))

    def for_model(self) -> str:
        entries = [f"{name} ({count})" if name.endswith("/") else name for name, count in self.layout.items()]
        lines = [*self._summary(), f"Top level: {', '.join(entries) or 'empty'}", *self._items(MAX_ITEMS)]
        if self.commits:
            lines += ["Recent commits:", *(f"- {commit}" for commit in self.commits)]
        for document in self.documents:
            note = "" if document.whole else " (the start; read the file for the rest)"
            lines += ["", f"=== {document.path}{note} ===", document.excerpt]
        return "\n".join(lines)

    def _summary(self) -> list[str]:
        languages = ", ".join(f"{name} {count:,}" for name, count in self.languages.items())
        check = f"Proposed check: {self.proposal.check}" if self.proposal else "No check was found."
        if self.proposal and self.proposal.setup:
            check += f" (after {self.proposal.setup})"
        return [
            f"{self.name}: {self.files:,} file{'s' * (self.files != 1)}{f' ({languages})' if languages else ''}.",
            f"Test files: {self.test_files:,}. {check}",
        ]

    def _items(self, most: int) -> list[str]:
        if not self.open_count and not self.done_count:
            return ["Its documents list no open items."]
        shown = [f"- {item}" for item in self.open_items[:most]]
        more = [f"- and {self.open_count - len(shown):,} more"] if self.open_count > len(shown) else []
        return [f"Checklists: {self.open_count:,} open, {self.done_count:,} done.", *shown, *more]


def survey(project: Project) -> Survey:
    """Lists the files once and opens a dozen at most. It blocks, so the engine calls it in a thread."""
    files = visible_files(project)
    texts = _read_documents(project, files)
    share = min(MAX_EXCERPT, MAX_EXCERPTS // max(len(texts), 1))
    items = [item for path, text in texts.items() for item in _find_items(path, text)]
    still_open = [text for done, text in items if not done]
    suffixes = Counter(name.rpartition(".")[2].lower() for name in files if "." in name)
    languages: Counter[str] = Counter()
    for suffix in sorted(suffixes.keys() & _LANGUAGES.keys()):
        languages[_LANGUAGES[suffix]] += suffixes[suffix]
    layout = Counter(_line("".join(name.partition("/")[:2])) for name in files)
    return Survey(
        name=_line(project.name),
        files=len(files),
        languages=dict(languages.most_common(6)),
        layout=dict(layout.most_common(MAX_ENTRIES)),
        documents=tuple(
            Document(_line(path), text[:share].strip(), len(text) <= share) for path, text in texts.items()
        ),
        open_items=tuple(map(_line, still_open[:MAX_ITEMS])),
        open_count=len(still_open),
        done_count=len(items) - len(still_open),
        commits=_recent_commits(project),
        test_files=sum(1 for name in files if _TEST.search(name)),
        proposal=propose_check(project.root),
    )


def _read_documents(project: Project, files: list[str]) -> dict[str, str]:
    shallow = sorted((name for name in files if name.count("/") <= 2), key=lambda name: name.count("/"))
    unread = set(files)
    texts: dict[str, str] = {}
    for name in (name for pattern in (*_GUIDES, _TODO, _PLANS) for name in shallow if pattern.fullmatch(name)):
        try:
            real = locate(project, name)  # CLAUDE.md is often a link to AGENTS.md
            if real in unread and (project.root / real).is_file():
                unread.remove(real)
                with (project.root / real).open(encoding="utf-8-sig", errors="replace") as file:
                    if "\0" not in (text := file.read(MAX_READ)):
                        texts[name] = text
        except (BadInput, OSError):
            continue
        if len(texts) == MAX_DOCUMENTS:
            break
    return texts


def _find_items(path: str, text: str) -> Iterator[tuple[bool, str]]:
    """Whether each is done, and where and what it is. In a TODO file with no boxes, every bullet is open."""
    bullets, fenced = [], False
    for number, line in enumerate(text.split("\n"), 1):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and (item := _ITEM.fullmatch(line)):
            bullets.append((item[1], f"{path}:{number}: {item[2]}"))
    plain = _TODO.fullmatch(path) and not any(box for box, _ in bullets)
    return ((box in ("x", "X"), item) for box, item in bullets if box or plain)


def _recent_commits(project: Project) -> tuple[str, ...]:
    if not project.has_repository:
        return ()
    log = subprocess.run(
        [install.require("git"), "log", f"-{COMMITS}", "--no-show-signature", "--format=%as %s"],
        cwd=project.root,
        capture_output=True,
        errors="replace",
    )
    return tuple(_line(line) for line in log.stdout.split("\n") if line)  # none in a repository with no commits


def _line(text: str) -> str:
    """Safe to print: one short line with no control characters."""
    return "".join(character if character.isprintable() else " " for character in text[:MAX_LINE]).strip()
