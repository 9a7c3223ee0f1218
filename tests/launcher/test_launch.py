import asyncio
import json
import os
import sys

import psutil
import pytest

from factory.errors import FactoryError
from factory.launcher.launch import HEAD_BYTES, TAIL_BYTES, Launch, Reach, prepare, run


@pytest.fixture(params=["confined", "unconfined"])
def mode(request, monkeypatch):
    if request.param == "unconfined":
        monkeypatch.setenv("FACTORY_CONFINEMENT", "off")
    else:
        request.getfixturevalue("confined")


def shell(project, script, **env):
    return prepare(project, ["sh", "-c", script], Reach(project.root), env)


class Forker:
    """A command that leaves behind a daemon, and a child with an empty environment."""

    def __init__(self, project):
        self.tag = f"600.{int.from_bytes(os.urandom(5))}"
        self.ready = project.root / "ready"
        daemon = f"import os; os.setsid(); open('ready', 'w'); os.execvp('sleep', ['sleep', '{self.tag}'])"
        self.script = (
            f'env -i sleep {self.tag} & "{sys.executable}" -Sc "{daemon}" & until [ -e ready ]; do sleep 0.01; done'
        )

    def left(self):
        return [each for each in psutil.process_iter(["cmdline"]) if self.tag in " ".join(each.info["cmdline"] or ())]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def test_both_streams_and_the_exit_code_come_back(project, mode):
    ran = await run(shell(project, r"echo out; printf 'err \377\n' >&2; cat; exit 3"), 60)
    assert (ran.code, ran.output, ran.timed_out) == (3, "out\nerr \ufffd\n", False)


async def test_death_by_signal_reads_as_in_a_shell(project, mode):
    assert (await run(shell(project, "kill -9 $$"), 60)).code == 137


async def test_a_missing_program_is_127(tmp_path):
    assert (await run(Launch(["/no/such/program"], {}, tmp_path), 60)).code == 127


def test_a_missing_folder_is_named(project):
    with pytest.raises(FactoryError, match="gone is missing"):
        prepare(project, ["true"], Reach(project.root / "gone"))


async def test_only_allow_listed_variables_pass(project, mode, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "made-up-key")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:made-up@pass@index.example/simple")
    output = (await run(shell(project, "env", EXTRA="given"), 60)).output
    assert "made-up" not in output
    assert {"EXTRA=given", "PIP_INDEX_URL=https://index.example/simple"} <= set(output.splitlines())


async def test_a_flood_keeps_whole_lines_from_both_ends(project, mode):
    ran = await run(shell(project, "echo first; yes 0123456789 | head -n 3000000; echo last"), 120)
    assert len(ran.output) < HEAD_BYTES + TAIL_BYTES + 100
    first, *middle, last = ran.output.splitlines()
    (note,) = set(middle) - {"0123456789"}
    assert (first, last) == ("first", "last") and "left out" in note


async def test_a_hung_command_times_out(project, mode):
    forker = Forker(project)
    assert (await run(shell(project, f"{forker.script}; wait"), 0.3)).timed_out
    await until(lambda: not forker.left())


async def test_what_a_command_leaves_behind_dies_at_its_exit(project, mode):
    forker = Forker(project)
    ran = await run(shell(project, forker.script), 120)
    assert (ran.code, ran.timed_out) == (0, False)
    await until(lambda: not forker.left())


async def test_the_tree_dies_on_cancellation(project, mode):
    forker = Forker(project)
    running = asyncio.create_task(run(shell(project, f"{forker.script}; wait"), 600))
    await until(forker.ready.exists)
    assert forker.left()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: not forker.left())


async def test_the_tree_dies_when_the_engine_is_killed(project, mode):
    forker = Forker(project)
    launch = shell(project, f"{forker.script}; wait")
    program = (
        "import asyncio, json, sys; from factory.launcher.launch import Launch, run;"
        "asyncio.run(run(Launch(*json.loads(sys.argv[1])), 600))"
    )
    fields = json.dumps([launch.argv, launch.env, str(launch.cwd), launch.confined])
    engine = await asyncio.create_subprocess_exec(sys.executable, "-c", program, fields)
    await until(forker.ready.exists)
    engine.kill()
    await engine.wait()
    await until(lambda: not forker.left())


async def test_python_imports_the_tasks_copy_of_a_project_installed_as_editable(project, mode, tmp_path):
    record = project.root / ".venv/lib/python3.11/site-packages/shop-1.dist-info/direct_url.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"url": project.root.as_uri(), "dir_info": {"editable": True}}))
    (tmp_path / "task/src").mkdir(parents=True)
    (tmp_path / "task/src/shop.py").write_text("print('the task')")
    launch = prepare(project, [sys.executable, "-c", "import shop"], Reach(tmp_path / "task"))
    assert (await run(launch, 60)).output == "the task\n"
