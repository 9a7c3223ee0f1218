"""The tools that the engine answers, called without a pi."""

import pytest

from factory.agents.pi.events import Called
from factory.engine import role_tools, team_tools
from factory.engine.core import Engine
from factory.errors import BadInput
from factory.git.worktree import task_folder
from factory.model.plan import Plan, PlannedTask
from factory.model.run import Run
from factory.model.settings import CommandTool, Role, Settings
from factory.policy import planning
from factory.views.knowledge import notes


@pytest.fixture
async def engine(project):
    engine = Engine(project)
    plan = Plan(goal="A goal", tasks=(PlannedTask(id="T1", title="First"), PlannedTask(id="T2", title="Second")))
    engine.apply(planning.start_run, Run(goal="A goal", branch="main", settings=Settings()), plan)
    task_folder(project, engine.state.task("R1/T1")).mkdir(parents=True)
    yield engine
    engine.record.database.close()


async def run(engine, command, *arguments):
    role, called = Role(tools={"try": CommandTool(command)}), Called("c1", "try", {"arguments": arguments})
    return await role_tools.run_command(engine, engine.state.task("R1/T1"), role, called)


async def test_a_call_that_is_announced_again_leaves_one_note(engine):
    for call in ("c1", "c1", "c2"):
        called = Called(call, "leave_note", {"to": "T2", "text": "Mind the cache"})
        assert "Left for T2" in await team_tools.call(engine, engine.state.task("R1/T1"), called)
    assert [note.id for note in notes(engine.record)] == ["M1", "M2"]


async def test_arguments_go_where_the_command_puts_them_and_its_exit_code_is_told(engine):
    assert await run(engine, 'echo "$@" end; exit 3', "*") == "* end\n[exited with 3]"
    assert await run(engine, "A=1 echo B=2;\r\n", "c") == "B=2 c\n[exited with 0]"


async def test_a_command_that_would_run_or_lose_its_arguments_takes_none(engine):
    for command in ("true &", "true; A=1", "true\nA=1", "true # why", "true >", "true\n# why"):
        with pytest.raises(BadInput, match="takes no arguments"):
            await run(engine, command, "word")


@pytest.mark.parametrize("path", [".", "~", ".factory/mine", "absent"])
def test_a_skill_must_be_one_and_have_a_place_of_its_own(project, path):
    (project.folder / "mine").mkdir()
    for folder in (project.root, project.folder / "mine"):
        (folder / "SKILL.md").touch()
    with pytest.raises(BadInput, match=r"under \[roles.qa\]"):
        role_tools.skills(project, "qa", Role(skills=(path,)))


def test_a_tool_with_a_taken_name_and_a_context_file_outside_the_project_are_refused():
    with pytest.raises(BadInput, match="another name"):
        role_tools.command_tools("qa", Role(tools={"bash": CommandTool("true")}), ())
    with pytest.raises(BadInput, match="from the project's root"):
        role_tools.context_files("qa", Role(context_files=("docs/../../other.md",)))
