import os
from contextlib import nullcontext

import pytest
from PIL import Image

from factory.errors import FactoryError
from panels.documents.content import Look, content_of
from panels.documents.panel import App
from panels.documents.tree import Kind, Node
from panels.kit.opening import open_outside
from panels.kit.rows import text_of
from tests.panels.seeding import plan_of

SECRET = "made-up-" + "s3cr3t" * 4


def pdf(*pages):
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for n, text in enumerate(pages):
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]{font}/Contents {4 + 2 * n} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def content(project, name, data=None):
    if data is not None:
        (project.root / name).write_bytes(data)
    node = Node(name, name, Kind.FILE, project.root / name, project.root)
    return content_of(project, node, Look(80, 20, True))


def shown(project, name, data=None):
    return "\n".join(text_of(row.left) for row in content(project, name, data).rows)


def test_secrets_are_hidden_in_every_kind_of_text(project):
    env = f"# Keys\nAPI_TOKEN={SECRET}\n\nPIN=1234\n# OLD=abc\nKEY='two\nlines'\nbroken line 99\n"
    lines = [line[3:] for line in shown(project, ".env", env.encode()).splitlines()]
    assert lines == ["# Keys", "API_TOKEN=••••••", "", "PIN=••••••", "# OLD=••••••", "KEY=••••••", "••••••"]
    split = f"{SECRET[:9]}\x1b[0m{SECRET[9:]}"
    for name, data in (("a.py", f"x = '{split}'".encode()), ("a.md", SECRET.encode()), ("a.pdf", pdf(SECRET))):
        assert "env-secret" in shown(project, name, data) and "s3cr3t" not in repr(content(project, name))


def test_links_lead_neither_out_of_the_project_nor_to_conversations(project, tmp_path):
    project.conversations.mkdir()
    for number, target in enumerate((project.conversations / "T1.jsonl", tmp_path / "private")):
        target.write_text("private")
        (project.root / f"link{number}").symlink_to(target)
        with pytest.raises(FactoryError, match="not followed"):
            content(project, f"link{number}")


def test_large_binary_odd_and_damaged_files_say_what_they_are(project):
    assert shown(project, "big.log", (b"word " * 20 + b"\n") * 30_000).endswith("Press e for all of it, in the editor.")
    assert "binary" in shown(project, "a.bin", b"\0\1")
    assert shown(project, "dos.txt", b"\xef\xbb\xbfone\r\ntwo\r\n") == "1  one\n2  two"
    os.mkfifo(project.root / "pipe")
    assert "not a plain file" in shown(project, "pipe")
    for name in ("a.png", "a.pdf"):
        with pytest.raises(FactoryError, match="Press o"):
            content(project, name, b"nonsense")


def test_an_image_is_two_pixels_to_a_cell(project):
    image = Image.new("RGB", (80, 2), "red")
    image.paste("blue", (0, 1, 80, 2))
    image.save(project.root / "flag.png")
    (row,) = content(project, "flag.png").rows
    assert len(row.left) == 80
    assert {(sign, str(style)) for sign, style in row.left} == {("▀", "#ff0000 on #0000ff")}


def test_a_program_is_not_handed_to_the_desktop(tmp_path):
    with pytest.raises(FactoryError, match="might run it"):
        open_outside(tmp_path / "notes.desktop")


async def test_files_are_viewed_edited_and_followed_as_they_change(drive, project, tmp_path, monkeypatch):
    (project.root / "README.md").write_text(
        "# A shop\n\nIt **sells** things.\n\n- one ![logo](a.png) two\n\n```python\nx = 1\n```\n"
    )
    (project.root / "src").mkdir()
    (project.root / "src" / "$(a) b.py").write_text("first = 1\n")
    (project.root / "paper.pdf").write_bytes(pdf("Page one", "Page two"))
    project.conversations.mkdir()
    monkeypatch.setenv("VISUAL", """sh -c 'echo "edited = 1" >> "$0"'""")
    async with drive(App, (80, 18)) as panel:
        await panel.sees("It sells things.")
        await panel.matches("markdown")
        await panel.press("m")
        await panel.sees("It **sells** things.")
        await panel.click("paper.pdf")
        await panel.press("n")
        await panel.sees("Page two", "page 2 of 2")
        await panel.press("m")
        await panel.sees("▀▀▀▀")
        await panel.click("src")
        await panel.click("b.py")
        panel.app.suspend = nullcontext
        await panel.press("e")
        await panel.sees("2  edited = 1")
        (project.root / "src" / "$(a) b.py").write_text("second = 2\n")
        (project.root / "src" / "new.py").touch()
        await panel.sees("1  second = 2", "new.py")
        await panel.press("h", "h")
        assert panel.app._watcher._folders == {project.root, project.folder}


async def test_a_long_folder_is_listed_in_stretches_and_any_file_is_found(drive, project):
    for number in range(700):
        (project.root / f"{number:03}.txt").write_text(f"file {number}")
    async with drive(App) as panel:
        assert len(panel.app.files.rows) < 310
        await panel.press("f")
        await panel.type("699")
        await panel.press("enter")
        await panel.sees("file 699")
        await panel.press("j")
        await panel.sees("400 more…")
        await panel.press("enter")
        assert len(panel.app.files.rows) > 700


async def test_a_tasks_output_is_its_diff_and_its_files(seed, drive):
    seed.run(plan_of({"Shop": ["Refunds"]}))
    seed.merge("R1/T1")
    async with drive(App) as panel:
        await panel.click("R1 Build")
        await panel.click("T1 Refunds")
        await panel.sees("1+ def total(order):")
        await panel.press("j")
        await panel.sees("1  def total(order):")
        assert panel.app.selected_task() == "R1/T1"


def test_a_table_too_wide_for_the_viewer_loses_no_cell(project):
    def table(columns):
        return "\n".join("|" + f"{cell}|" * columns for cell in ("Verdict", "---", "unbreakable")).encode()

    assert shown(project, "wide.md", table(10)).count("Verdict  unbreakable") == 10
    assert "unbreakable  unbreakable" in shown(project, "narrow.md", table(2))
