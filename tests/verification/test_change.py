import pytest

from factory.verification import change as module
from factory.verification.change import ChangeTooLarge, read_change
from tests.verification.changes import commit, make_change, run_git


def numbered(lines):
    return [(line.number, line.text) for line in lines]


async def test_lines_carry_their_numbers_on_each_side(project):
    old = [f"line {n}\n" for n in range(1, 31)]
    new = ["top\n", *old[:19], "++ new\n", *old[20:], "end"]
    change = await make_change(project.root, {"a.txt": "".join(old)}, {"a.txt": "".join(new)})
    assert numbered(change.files[0].added) == [(1, "top"), (21, "++ new"), (32, "end")]
    assert numbered(change.files[0].removed) == [(20, "line 20")]
    assert (change.added, change.removed, change.paths) == (3, 1, ("a.txt",))
    assert change.patch == run_git(project.root, "diff", "HEAD~", "HEAD") + "\n"


async def test_no_change_has_no_files(project):
    change = await read_change(project.root, "HEAD", "HEAD")
    assert (change.patch, change.files) == ("", ())


async def test_any_file_name_keeps_its_own_lines(project):
    names = [
        "a b/c d.txt",
        'q"uote',
        "new\ndiff --git a b",
        "tab\there",
        "日本語.md",
        "-rf",
        ":(glob)*",
        "x\n@@ -1 +1 @@",
    ]
    change = await make_change(project.root, {}, {name: f"diff --git {n}\n" for n, name in enumerate(names)})
    assert {f.path: numbered(f.added) for f in change.files} == {
        name: [(1, f"diff --git {n}")] for n, name in enumerate(names)
    }


async def test_renames_deletions_modes_and_links(project):
    root = project.root
    base = commit(root, {"old.txt": "same\n" * 9, "gone": "bye\n", "link": "file\n", "run": "x\n", "z": "1\n"})
    (root / "link").unlink()
    (root / "link").symlink_to("run")
    (root / "run").chmod(0o755)
    head = commit(root, {"old.txt": None, "new.txt": "same\n" * 9, "gone": None, "empty": "", "z": "2\n"})
    change = await read_change(root, base, head)
    assert [(f.old_path, f.path, f.status, f.mode, numbered(f.added)) for f in change.files] == [
        ("empty", "empty", "added", "100644", []),
        ("gone", "gone", "deleted", "000000", []),
        ("link", "link", "modified", "120000", [(1, "run")]),
        ("old.txt", "new.txt", "renamed", "100644", []),
        ("run", "run", "modified", "100755", []),
        ("z", "z", "modified", "100644", [(1, "2")]),
    ]


async def test_attributes_and_settings_hide_nothing(project):
    settings = {"diff.external": "true", "diff.blank.textconv": "true", "diff.noprefix": "true", "color.ui": "always"}
    for key, value in {**settings, "diff.suppressBlankEmpty": "true", "core.bigFileThreshold": "1"}.items():
        run_git(project.root, "config", key, value)
    before = {".gitattributes": "a -diff\nb diff=blank\nc binary\n", **dict.fromkeys("abc", "one\n\n")}
    change = await make_change(project.root, before, dict.fromkeys("abc", "one\n\nseen\n"))
    assert [numbered(file.added) for file in change.files] == [[(3, "seen")]] * 3


async def test_only_a_line_feed_ends_a_line(project):
    content = "\ufeffone\r\ntwo\rdiff --git \u2028\x0c\r\n".encode() + b"caf\xe9\n"
    change = await make_change(project.root, {}, {"a": content})
    assert numbered(change.files[0].added) == [(1, "one"), (2, "two\rdiff --git \u2028\x0c"), (3, "caf\ufffd")]


async def test_a_binary_file_gives_only_its_new_readable_text(project):
    old = b"\0\0\x01was here all along\0"
    change = await make_change(project.root, {"a.db": old}, {"a.db": old + b"\xffnewly readable\0", "b": "text\n"})
    binary, text = change.files
    assert (binary.binary, binary.added, binary.strings) == (True, (), ("newly readable",))
    assert not text.binary
    assert "\0" not in change.patch and "Binary files differ" in change.patch


async def test_a_change_past_the_limit_is_refused(project, monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 2**20)
    with pytest.raises(ChangeTooLarge, match="2 MiB, and at most 1 MiB"):
        await make_change(project.root, {}, {"big": "x" * 2**21})
