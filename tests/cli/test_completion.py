from click.shell_completion import ShellComplete

from factory.cli.main import factory as command
from tests.panels.seeding import Seed


def test_the_shell_is_offered_what_each_command_takes(project):
    def offered(line):
        *words, typed = line.split(" ")
        completions = ShellComplete(command, {}, "factory", "").get_completions(
            ["-C", str(project.root), *words], typed
        )
        return [completion.value for completion in completions]

    assert offered("status --run ") == offered("answer D1 ") == []
    Seed(project).busy()
    assert offered("answer ") == ["D1", "D2"] and {"retry", "drop"} <= set(offered("answer d1 "))
    assert offered("answer D2 ") == ["Redis"], "the other option is not one word"
    assert offered("status --run ") == offered("costs --run r") == ["R1"]
    assert offered("say ")[:2] == ["ceo", "T1"] and offered("show t1") == ["T1", "T10"]
    assert offered("settings set project.wo") == ["project.workers"]
    assert offered("settings unset roles.ceo.bu") == ["roles.ceo.budget"]
