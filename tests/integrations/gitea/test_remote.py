import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory.integrations.gitea.remote import match_remote

FORGES = {"home": "http://127.0.0.1:3000/", "work": "https://git.example.invalid/gitea"}


@pytest.mark.parametrize(
    ("url", "forge"),
    [
        ("http://127.0.0.1:3000/team/a.b.git", "home"),
        ("http://user:made-up@127.0.0.1:3000/team/a.b/\n", "home"),
        ("https://GIT.example.invalid:443/gitea/team/a.b.git", "work"),
        ("git@git.example.invalid:team/a.b.git", "work"),
        ("ssh://git@git.example.invalid:2222/team/a.b", "work"),
    ],
)
def test_a_remote_on_a_forge_is_reached_at_the_forges_own_address(url, forge):
    remote = match_remote(url, FORGES)
    assert (remote.forge, remote.url) == (forge, FORGES[forge].rstrip("/") + "/team/a.b.git")


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:3001/team/a.git",
        "http://127.0.0.1:3000/a.git",
        "http://127.0.0.1:3000/team/..",
        "http://127.0.0.1:port/team/a",
        "https://git.example.invalid/team/a.git",
        "https://git.example.invalid.other.invalid/gitea/team/a.git",
        "/srv/team/a.git",
        "",
    ],
)
def test_any_other_remote_matches_no_forge(url):
    assert match_remote(url, FORGES) is None


@given(st.text())
def test_no_url_leads_away_from_the_forge(tail):
    remote = match_remote("http://127.0.0.1:3000" + tail, FORGES)
    assert remote is None or remote.url.startswith(FORGES["home"])
