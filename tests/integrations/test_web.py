"""The guards of `factory web`, against stand-ins for tuios-web. Only loopback is bound or asked."""

import json
import os
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from factory import paths
from factory.api.tokens import WEB_PASSWORD
from factory.cli.main import factory as command
from factory.doctor import health
from factory.errors import BadInput, FactoryError
from factory.integrations import web
from factory.integrations.web_address import choose_address
from factory.launcher.view import list_own_places
from factory.redaction.project import project_redactor
from factory.settings.config import change_config
from tests.layouts.terminal import has_ended
from tests.stories.harness import until

SESSION = web.Session("shop")
# The real command, but for the session, so that it runs where TUIOS is not installed.
WITHOUT_TUIOS = """\
from factory.cli.main import main
from factory.integrations import web
web.open_session = lambda project: web.Session("shop")
main()
"""


class StandIn:
    def __init__(self, folder):
        self.program, self.log = folder / "tuios-web", folder / "starts"

    def behave(self, behaviour):
        words = [sys.executable, "-S", str(Path(__file__).with_name("stand_in_web.py")), behaviour, str(self.log)]
        return self.be(f'exec {shlex.join(words)} "$@"')

    def be(self, script):
        self.program.write_text(f"#!/bin/sh\n{script}\n")
        self.program.chmod(0o755)
        return self.program

    def starts(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def has_ended(self):
        return all(has_ended(start["pid"]) for start in self.starts())


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return StandIn(folder)


def refusal(project, *arguments):
    error = CliRunner().invoke(command, ["-C", str(project.root), "web", *arguments]).exception
    assert isinstance(error, FactoryError), error
    return str(error)


@contextmanager
def serving(project):
    change_config({"web.enabled": True})
    words = [sys.executable, "-P", "-c", WITHOUT_TUIOS, "-C", project.root, "web", "--port", "0", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
        finally:
            process.kill()


def test_it_is_off_until_this_machine_enables_it(project, stand_in):
    stand_in.behave("honest")
    assert "enabled = true" in refusal(project) and not stand_in.log.exists()


def test_a_build_with_no_login_is_refused_and_doctor_says_so(project, stand_in):
    change_config({"web.enabled": True})
    stand_in.be(f'echo "--host --port --auto-tls"; echo "$@" >> {shlex.quote(str(stand_in.log))}')
    assert "has no login" in refusal(project)
    assert stand_in.log.read_text() == "--help\n"
    assert ("web", "warning") in [(check.name, check.state) for check in health.examine(project).checks]


@pytest.mark.skipif(not shutil.which("tuios-web"), reason="tuios-web is not on PATH")
def test_the_real_program_is_refused_unless_it_has_a_login(project):
    change_config({"web.enabled": True})
    if "--password-file" in subprocess.check_output(["tuios-web", "--help"], text=True):
        assert web.find_program()
    else:
        assert "has no login" in refusal(project)


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("open", "answered 200 to / without the password"),
        ("open-socket", "answered 200 to /ws without the password"),
        ("any-password", "answered 200 to / with a wrong password"),
        ("deaf", "answered 401 to the right password"),
        ("dying", r"ended with code 1. Log in with \[the password\] The daemon has gone"),
    ],
)
def test_a_server_whose_login_fails_is_stopped_before_it_has_the_chosen_port(stand_in, behaviour, cause):
    with socket.create_server(("127.0.0.1", 0)) as held:  # so that the trial cannot get it by chance
        address = choose_address("127.0.0.1", held.getsockname()[1])
        with pytest.raises(FactoryError, match=cause), web.serving(stand_in.behave(behaviour), SESSION, address):
            pytest.fail("It was trusted.")
    assert [start["port"] != address.port for start in stand_in.starts()] == [True] and stand_in.has_ended()


def test_it_serves_behind_a_private_password_until_interrupted(project, stand_in):
    stand_in.behave("honest")
    with serving(project) as (process, said):
        file = Path(said["password_in"])
        password = file.read_text()
        with httpx.Client(trust_env=False) as client:
            assert client.get(said["url"]).status_code == 401
            assert client.get(said["url"], auth=(said["user"], password)).status_code == 200
        assert "already in use" in refusal(project, "--port", said["url"].rpartition(":")[2])
        process.send_signal(signal.SIGINT)
        output = "".join(process.communicate())
    assert process.returncode == 0 and stand_in.has_ended() and "shop" in stand_in.starts()[-1]["argv"]
    assert len(password) == 64 and file.stat().st_mode & 0o777 == 0o600
    assert password not in f"{said} {output} {stand_in.starts()}"
    assert project_redactor(project).find(f"say {password}", known_only=True)
    assert any(file.resolve().is_relative_to(hidden) for hidden in list_own_places(project))


@pytest.mark.parametrize("how", ["killed", "turned off"])
def test_the_server_does_not_outlive_its_command_or_its_permission(project, stand_in, how):
    stand_in.behave("honest")
    with serving(project) as (process, _):
        assert not stand_in.has_ended()
        process.kill() if how == "killed" else change_config({"web.enabled": False})
        until(stand_in.has_ended, "the server ending")


def test_the_login_is_tried_over_tls_with_a_password_as_an_editor_saved_it(stand_in, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", key, "-out", cert]
    subprocess.run(["openssl", *request], check=True, capture_output=True)
    program, address, password = stand_in.behave("honest"), choose_address("localhost", 0, cert, key), "made-up-" * 5

    paths.write_atomically(WEB_PASSWORD.file, "short\n")
    with pytest.raises(BadInput, match="at least 32"), web.serving(program, SESSION, address):
        pytest.fail("It took a short password.")

    WEB_PASSWORD.file.write_bytes(f"\ufeff{password}\r\n".encode())
    trust = ssl.create_default_context(cafile=cert)
    trust.check_hostname = False
    with web.serving(program, SESSION, address) as server:
        answer = httpx.get(server.address.url, auth=(web.USER, password), verify=trust, trust_env=False)
    assert answer.status_code == 200 and answer.url.scheme == "https"
    assert WEB_PASSWORD.file.stat().st_mode & 0o777 == 0o600
