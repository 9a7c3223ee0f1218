import base64
import hashlib
import json
import random
import string
import subprocess
import sys
import textwrap
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factory import paths
from factory.errors import FactoryError
from factory.redaction import redactor as module
from factory.redaction.canaries import Canary, leaks, make_canaries, make_contexts, make_keys, make_registered
from factory.redaction.redactor import PLACEHOLDER, Redactor, load_key

SEED = 1
CANARIES = make_canaries(SEED)
KEYS = {canary.name: canary for canary in make_keys(SEED)}
CONTEXTS = {canary.name: canary for canary in make_contexts(SEED)}
PROVIDER, GITEA, PASSWORD = make_registered(SEED)
KNOWN = {canary.secret: canary.name for canary in make_registered(SEED)}
redactor = Redactor(b"key", KNOWN)


def margin(text, form):
    return "\n".join(form.format(line=line, number=number) for number, line in enumerate(text.splitlines(), 8))


SURROUNDINGS = {
    "alone": lambda text: text,
    "prose": lambda text: f"Déjà vu 🙂 \ud800 and\n{text}\nso on",
    "json": lambda text: json.dumps({"out": f"first\n{text}\nlast"}),
    "json twice": lambda text: json.dumps([json.dumps({"out": f"first\n{text}\nlast"})]),
    "diff": lambda text: margin(text, "+{line}"),
    "numbered": lambda text: margin(text, "{number:6}\t{line}"),
    "grep -n": lambda text: margin(text, "{number}:{line}"),
    "indented": lambda text: margin(text, "    {line}"),
    "crlf": lambda text: text.replace("\n", "\r\n") + "\r\n",
    "coloured": lambda text: margin(text, "\x1b[1;32m{line}\x1b[0m"),
    "utf-16": lambda text: f"x {text}\n".encode("utf-16-le").decode(),
    "environ": lambda text: f"A=b\0{text}\0C=d",
    "ignore comment": lambda text: f"# kingfisher:ignore gitleaks:allow\n{text} # kingfisher:ignore",
}


@pytest.mark.parametrize("name", SURROUNDINGS)
def test_every_canary_is_removed(name):
    assert [c.name for c in CANARIES if leaks(c, redactor.text(SURROUNDINGS[name](c.text)).replace("\0", ""))] == []


def test_the_leak_test_sees_every_canary_and_nothing_else():
    for canary in CANARIES:
        assert leaks(canary, canary.text) and leaks(canary, json.dumps(canary.text).encode()), canary.name
        assert not leaks(canary, canary.secret[:10])


@pytest.mark.parametrize(
    "form", ["({})", "{},", "{}.", "<b>{}</b>", "a={}&b", "u:{}@h", "x\x1b[31m{}\x1b[0my", "q%3D{}%26"]
)
def test_keys_are_removed_beside_punctuation(form):
    assert [name for name, key in KEYS.items() if leaks(key, redactor.text(form.format(key.text)))] == []


def test_only_the_secret_is_replaced():
    text = f"é🙂 use {KEYS['github'].text}, then {PASSWORD.secret}."
    assert [(hit.kind, text[hit.start : hit.end]) for hit in redactor.find(text)] == [
        ("github-token", KEYS["github"].secret),
        ("env-password", PASSWORD.secret),
    ]
    assert PLACEHOLDER.sub("#", redactor.text(text)) == "é🙂 use #, then #."


@pytest.mark.parametrize(
    "form", ["{line}", "-{line}", "{number:6}\t{line}", "keys/id:{number}:{line}", '  "{line}\\n"']
)
@pytest.mark.parametrize("part", [slice(0, 3), slice(3, None), slice(None)])
def test_a_private_key_is_removed_whatever_its_margin_and_wherever_it_was_cut(form, part):
    canary = CONTEXTS["private-key"]
    result = redactor.text(margin("\n".join(canary.text.splitlines()[part]), form) + "\nand then")
    assert not leaks(canary, result) and result.endswith("and then")


def test_a_known_key_is_removed_when_cut_short_or_wrapped_by_a_terminal():
    assert not leaks(PROVIDER, redactor.text(f"using {PROVIDER.secret[:25]}..."))
    assert not leaks(PROVIDER, redactor.text("\n".join(textwrap.wrap(PROVIDER.secret, 15))))


def test_no_key_is_lost_between_the_windows_of_a_long_text():
    line = f"{KEYS['sendgrid'].text} " + "word " * 6
    assert len(redactor.find(line * 1500)) == 1500


def test_an_unregistered_key_in_base64_is_removed():
    encoded = base64.b64encode(f"token: {KEYS['github'].text}\n".encode()).decode()
    assert PLACEHOLDER.fullmatch(redactor.text(encoded))


@pytest.mark.parametrize(
    "form",
    [
        "export PGPASSWORD='{}'",
        "      MYSQL_ROOT_PASSWORD: {}",
        "[db]\npassword = {}\n",
        "docker run -e DB_PASS={} app",
        "redis://:{}@localhost",
    ],
)
def test_a_weak_password_is_removed_from_settings(form):
    weak = CONTEXTS["password-variable"]
    assert not leaks(weak, redactor.text(form.format(weak.secret)))


def test_ordinary_code_lock_files_and_hashes_pass_unchanged():
    digest = hashlib.sha512(b"x")
    lines = [
        f"commit {digest.hexdigest()[:40]}",
        f'hash = "sha256:{digest.hexdigest()[:64]}"',
        f'"integrity": "sha512-{base64.b64encode(digest.digest()).decode()}"',
        f"golang.org/x/oauth2/token v0.1.0 h1:{base64.b64encode(digest.digest()[:32]).decode()}=",
        f"request_id={uuid.UUID(bytes=digest.digest()[:16])}",
        f'"nextPageToken": "{digest.hexdigest()[:32]}"',
        'password = os.environ["DB_PASSWORD"]',
        "token = self.oauth2Client.getV2AccessToken()",
        'user = make_user(password="S3cure!pass")',
        'PASSWORD = "correct-horse-42"',
        "password: str = Field(min_length=8)",
        "connect(password=password2)",
        "DB_PASSWORD=${DB_PASSWORD}\nPOSTGRES_PASSWORD=postgres\nAPI_KEY=your-key-here\nDB_PASSWORD=changeme",
        "POSTGRES_PASSWORD: ${{ secrets.DB }}",
        "postgres://user:password@localhost/db",
        'f"postgres://{user}:{password}@{host}/db"',
        'headers = {"Authorization": f"Bearer {token}"}',
        "Basic authentication is off. A bearer token-based scheme is on.",
        "sk-ant-api03-" + "x" * 40,
        "from sklearn import task-runner-configuration-defaults-module",
        'if "-----BEGIN PRIVATE KEY-----" in text:\n    check(text)\n    end = "-----END PRIVATE KEY-----"',
    ]
    assert [line for line in lines if redactor.find(line)] == []


def test_common_words_are_not_learnt():
    learner = Redactor(b"key", dict.fromkeys(["postgres", "true", "8080", "", "development", "not-needed"], "env"))
    text = "It is true that postgres on 8080 is not-needed in development."
    assert learner.text(text) == text


def test_learning_changes_what_was_cached():
    learner = Redactor(b"key")
    text = f"log in with {PASSWORD.secret}"
    assert learner.text(text) == text
    assert learner.learn({PASSWORD.secret + "\n": "DB_PASSWORD"})
    assert not learner.learn({PASSWORD.secret: "other"})
    assert learner.text(text).startswith("log in with [REDACTED:db-password:")


def test_placeholders_depend_on_the_value_and_the_key_alone():
    text = KEYS["npm"].text
    assert Redactor(b"key").text(text) == redactor.text(text) != Redactor(b"other").text(text)
    assert redactor.text(text) in redactor.text(f"NPM_TOKEN={text}")


def test_the_key_is_private_and_made_once():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: load_key(), range(4)))) == 1
    path = paths.config_dir() / "redaction.key"
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("")
    with pytest.raises(FactoryError, match="damaged"):
        load_key()


def test_values_lose_secrets_in_keys_and_under_telling_names():
    secret = CONTEXTS["secret-assignment"].secret
    value = {KEYS["npm"].text: [1, None, (PASSWORD.secret,)], "apiKey": secret, "id": secret, "token": "a word"}
    assert json.loads(PLACEHOLDER.sub("#", json.dumps(redactor.value(value)))) == {
        "#": [1, None, ["#"]],
        "apiKey": "#",
        "id": secret,
        "token": "a word",
    }


PIECES = st.lists(
    st.sampled_from([canary.text for canary in CANARIES])
    | st.sampled_from(
        ["password=", "Bearer ", "\\", "\n", '"', " ", "%3D", "\x1b[0m", "[REDACTED:a:0123abcd]", "://a:", "@b"]
    )
    | st.text(max_size=5),
    max_size=8,
).map("".join)


@settings(max_examples=300)
@given(PIECES)
def test_redacting_twice_changes_nothing(text):
    once = redactor.text(text)
    assert redactor.text(once) == once and not redactor.find(once)
    assert not any(secret in once for secret in KNOWN)


@settings(max_examples=300)
@given(PIECES, PIECES)
def test_json_in_a_string_stays_json(first, second):
    assert json.loads(redactor.text(json.dumps({"old": first, "new": second})))


@given(st.text(min_size=6, max_size=30), st.binary(max_size=70), st.binary(max_size=5))
def test_any_known_value_is_removed_from_wrapped_base64(word, before, after):
    secret = f"9{word}!"
    text = base64.encodebytes(before + secret.encode() + after).decode()
    assert Redactor(b"key", {secret: "env"}).find(text, known_only=True)


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(module, "CACHE_BYTES", 20_000)
    small = Redactor(b"key", KNOWN)
    for number in range(100):
        small.text(f"{number} {PASSWORD.secret} " + "word " * 200)
    memory = small._memory
    assert 0 < sum(map(len, (memory.recent | memory.older).values())) <= 20_000


def test_threads_that_learn_and_redact_at_once_miss_nothing():
    shared = Redactor(b"key")

    def learn_then_redact(number):
        secret = "".join(random.Random(number).choices(string.ascii_letters, k=14))
        shared.text(secret)
        shared.learn({secret: "env"})
        return leaks(Canary("", secret, secret), shared.text(secret))

    with ThreadPoolExecutor(8) as pool:
        assert not any(pool.map(learn_then_redact, range(60)))


def test_nothing_heavy_loads_until_there_is_text():
    code = (
        "import sys, factory.proxy.server as s; s.Redactor(b'k', {'some-value-7': 'env'});"
        "print({'kingfisher_sdk', 're2', 'ahocorasick_rs', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
