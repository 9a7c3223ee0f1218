import shutil
import subprocess

import pytest

from factory.agents.ceo import reading
from factory.errors import BadInput

HIDDEN = [
    ".env",
    "build/out.txt",
    ".git/config",
    ".factory/.gitignore",
    "../outside.txt",
    "out",
    "env",
    "up/outside.txt",
]


@pytest.fixture(params=["repository", "plain folder"])
def call(project, request):
    root = project.root
    for name in (".env", "build/out.txt", "../outside.txt", "src/[a] é.py"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes("\ufefffirst\r\nneedle here\r\n".encode())
    (root / ".gitignore").write_text(".env\nbuild/\n")
    for link, target in {"out": "../outside.txt", "env": ".env", "up": "..", "in": "README.md"}.items():
        (root / link).symlink_to(target)
    subprocess.run(["git", "add", "-f", ".env"], cwd=root, check=True)
    if request.param == "plain folder":
        shutil.rmtree(root / ".git")
    return lambda tool, **arguments: reading.call(project, tool, arguments)


async def test_the_projects_files_can_be_listed_read_and_searched(call, project):
    assert await call("list_files", path="src/") == "src/[a] é.py"
    assert await call("read_file", path="src/[a] é.py") == "first\nneedle here"
    assert await call("read_file", path=str(project.root / "in")) == "# A project"
    assert await call("search_text", pattern="needle.*e$") == "src/[a] é.py:2:needle here"
    assert await call("search_text", pattern="--files") == "No matches."


async def test_nothing_ignored_private_or_outside_is_shown(call):
    listed = (await call("list_files")).split("\n")
    assert listed == [".gitignore", "README.md", "env", "in", "out", "src/[a] é.py", "up"]
    for path in [*HIDDEN, ".git", "build", ":/"]:
        for tool in reading.TOOLS:
            with pytest.raises(BadInput, match=r"outside the project|ignored or private"):
                await call(tool.name, path=path, pattern=".")


async def test_output_is_bounded_and_says_how_to_go_on(project):
    (project.root / "many").mkdir()
    for number in range(400):
        (project.root / "many" / f"{number}.txt").write_text("match\n")
    (project.root / "long.txt").write_text("".join(f"{number}\n" for number in range(1, 1501)))
    (project.root / "wide.txt").write_text(("x" * 100_000 + "\n") * 30)

    async def call(tool, **arguments):
        return await reading.call(project, tool, arguments)

    assert (await call("list_files")).startswith("many/ (400 files)\n")
    assert (await call("list_files", path="many")).endswith("[100 more entries]")
    assert (await call("read_file", path="long.txt")).endswith("from_line=1001.]")
    assert await call("read_file", path="long.txt", from_line=1500) == "1500"
    assert len(await call("read_file", path="wide.txt")) < 27_000
    assert (await call("search_text", pattern="match")).count("\n") == reading.MAX_MATCHES


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("read_file", {"path": "binary"}, "not UTF-8 text"),
        ("read_file", {"path": "."}, "not a file"),
        ("read_file", {"path": 3}, "Expected `str`"),
        ("read_file", {"path": "a\0"}, "null"),
        ("search_text", {"pattern": "("}, "unclosed group"),
        ("write_file", {}, "no tool named"),
    ],
)
async def test_a_bad_call_names_its_cause(project, tool, arguments, cause):
    (project.root / "binary").write_bytes(b"\0\1\xff")
    with pytest.raises(BadInput, match=cause):
        await reading.call(project, tool, arguments)
