import json
import os
import subprocess
import sys

from factory.api.client import Client
from factory.paths import Project, config_dir
from factory.views.log import log


def test_the_demo_plans_asks_mends_a_failed_check_and_merges_a_tool_that_works(tmp_path):
    command = [sys.executable, "-m", "factory", "demo", "--headless", "--json"]
    demo = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TMPDIR": str(tmp_path)})

    assert demo.returncode == 0, demo.stderr
    assert "scripted model" in demo.stderr
    result = json.loads(demo.stdout)
    assert [(task["state"], task["attempts"]) for task in result["tasks"]] == [
        ("merged", n) for n in (1, 2, 1, 1, 1, 1)
    ]
    assert result["engine_pid"] is None
    (root,) = tmp_path.glob("*/wordstat-demo")
    opened = [event.text.split()[1] for event in Client(Project(root)).read(log, kind="decision.opened")]
    assert opened == ["plan:", "question:"]
    tool = subprocess.check_output([sys.executable, "-m", "wordstat"], cwd=root, input="The cat. A cat!", text=True)
    assert tool == "2 sentences\n2 cat\n"
    assert not (config_dir() / "config.toml").exists()
