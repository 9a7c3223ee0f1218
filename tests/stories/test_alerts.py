"""Alerts from a real run, through the real Apprise, to a server on loopback."""

import threading

from factory.settings.config import change_config
from tests.api.outside import Receiver
from tests.stories.harness import KEY, PATIENCE, ask, until, write

SECRET_PATH = "/hook7Qx91LmZ04abcd"


def test_each_service_hears_once_of_what_matters_and_a_dead_one_delays_nothing(factory):
    factory.set(developer__budget=0.000001)
    factory.steps["T1"] = [ask(f"@everyone, may I use {KEY}?", "yes", "no"), write("a.txt")]
    arrived, released, run_over = threading.Event(), threading.Event(), threading.Event()

    with Receiver() as receiver:
        receiver.answers[SECRET_PATH] = lambda: (arrived.set(), released.wait(PATIENCE), 200)[-1]
        receiver.answers["/down"] = lambda: 200 if run_over.is_set() else 500
        change_config({"alerts.urls": [f"json://{receiver.address}{path}?rto=170" for path in (SECRET_PATH, "/down")]})
        factory.run("# Greet\n### T1: Write the greeting\n", code=3)

        # The engine dies with an alert on its way, and the next one must not send it again.
        assert arrived.wait(PATIENCE)
        asked = until(lambda: [one.body for one in receiver.at("/down") if "Decision D1" in one.body["message"]])[0]
        assert "may I use [REDACTED:" in asked["message"] and "factory answer D1 yes | no" in asked["message"]
        factory.kill_engine()
        result = factory.answer("question", "yes")
        assert result["state"] == "finished" and not receiver.at(SECRET_PATH)
        released.set()
        run_over.set()

        def heard(path):
            return "\n".join(one.body["message"] for one in receiver.at(path, 200))

        until(lambda: all("R1 finished" in heard(path) for path in (SECRET_PATH, "/down")), "both hearing of the end")
        assert "1 of 1 merged" in heard(SECRET_PATH)
        for path in (SECRET_PATH, "/down"):
            assert heard(path).count("Budget passed") == heard(path).count("R1 finished") == 1
        assert heard(SECRET_PATH).count("Decision D1") <= 1

    everything = str([one.body for one in receiver.requests])
    assert KEY not in everything and "@everyone" not in everything
    assert SECRET_PATH[1:] not in factory.engine_log() + str(factory.events("alert.sent"))


def test_services_are_added_tested_and_removed_without_showing_their_urls(factory):
    assert "No alert service" in factory.cli("alerts", "test", code=2).stderr
    assert "does not understand" in factory.cli("alerts", "add", input="nosuch://x", code=2).stderr
    with Receiver() as receiver:
        receiver.answers["/old"] = [307]
        factory.cli("alerts", "add", input=f"\ufeffjson://{receiver.address}{SECRET_PATH}\r\n")
        assert factory.json("alerts") == [{"number": 1, "url": "json://••••"}]
        change_config({"alerts.urls": [f"json://{receiver.address}{path}" for path in (SECRET_PATH, "/old")]})
        tried = factory.cli("alerts", "test", code=1).stdout
    assert tried == "✓ 1 (json)  Sent.\n✗ 2 (json)  It could not be reached, or refused the alert.\n"
    assert receiver.taken(SECRET_PATH)[0]["title"] == "a project: a test" and not receiver.at("/moved")
    factory.cli("alerts", "remove", "2")
    assert len(factory.json("alerts")) == 1
