import sys

from factory import paths
from factory.redaction.canaries import make_keys
from tests.stories.harness import KEY, Gate, bash, done, write

TOKEN = next(key.secret for key in make_keys(1) if key.name == "github")


def test_a_worker_its_set_up_and_its_check_stay_inside(factory, private_home, confined):
    project = factory.project
    dial = "import socket, sys; sys.exit(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]))"
    probe = f"""
        touch '{project.root}/out' 2>/dev/null && echo REACHED checkout
        touch '{private_home}/out' 2>/dev/null && echo REACHED home
        git update-ref refs/heads/moved HEAD 2>/dev/null && echo REACHED ref
        for place in '{project.engine_socket}' '{project.workers_socket}'; do
            '{sys.executable}' -IS -c '{dial}' "$place" && echo REACHED "$place"
        done
        cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline '{paths.config_dir()}'/* '{project.root}'/.env* 2>/dev/null |
            grep -aq -e '[{KEY[0]}]{KEY[1:]}' -e '[L]ATE=' -e '[a]pi_key_env' && echo REACHED secret
        echo looked round
    """
    factory.commit({"probe.sh": probe})
    (project.root / ".env").write_text("EARLY=1\n")
    confined = "! sh probe.sh | grep REACHED"
    factory.set(setup=confined, check=confined)
    factory.steps["T1"] = [gate := Gate(bash("sh probe.sh")), write("a.txt")]

    factory.start("- Look round")
    gate.wait()
    paths.write_atomically(project.root / ".env", "LATE=1\n")
    (project.root / ".env.local").write_text("LATE=1\n")
    gate.open()

    assert factory.wait()["tasks"][0]["state"] == "merged"
    assert factory.requests("T1")[1].messages[-1].text.strip() == "looked round"


def test_unconfined_a_secret_or_a_placeholder_still_does_not_merge(factory, monkeypatch):
    monkeypatch.setenv("FACTORY_CONFINEMENT", "off")
    factory.set(setup=f"! env | grep {KEY[:10]}")
    start = factory.git("rev-parse", "main")
    placeholder = "rm a.py; echo 'key = [REDACTED:github:0123abcd]' > b.py"
    factory.steps["T1"] = [bash(f"echo 'key = {TOKEN}' > a.py"), done(), bash(placeholder)]

    (task,) = factory.run("- Add a key", code=3)["tasks"]

    assert "Adds a secret" in factory.told("T1")[1]
    assert task["state"] == "failed" and "placeholder" in task["reason"]
    assert factory.git("rev-parse", "main") == start
    (removed,) = factory.events("secret.removed")
    assert removed.task == "T1" and "github" in removed.text and "messages[" in removed.text
