"""The rules alone. Nothing here opens a socket."""

from ipaddress import ip_address
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory.errors import BadInput
from factory.integrations.web import Session, server_command
from factory.integrations.web_address import Address, Tls, choose_address


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (" LocalHost ", "http://127.0.0.1:80"),
        ("[::1]", "http://[::1]:80"),
        ("192.168.1.13", "https://192.168.1.13:80"),
        ("::ffff:10.0.0.13", "https://10.0.0.13:80"),
        ("172.31.0.1", "https://172.31.0.1:80"),
        ("fd00::13", "https://[fd00::13]:80"),
    ],
)
def test_loopback_is_plain_and_a_lan_address_gets_tls(host, url):
    address = choose_address(host, 80)
    command = server_command(Path("tuios-web"), Session("shop"), address)
    assert address.url == url and ("--auto-tls" in command) == url.startswith("https")


@pytest.mark.parametrize(
    ("cause", "hosts"),
    [
        ("every address", ["0.0.0.0", "::", "[::]", "::ffff:0.0.0.0"]),
        ("not a private LAN", ["203.0.113.7", "172.32.0.1", "100.64.0.1", "fe80::1", "2001:db8::1", "224.0.0.1"]),
        ("not an IP address", ["", "0", "*", "box.example", "127.0.0.1:80", "--insecure"]),
    ],
)
def test_wildcard_and_public_addresses_and_names_are_refused_even_with_a_certificate(cause, hosts):
    for host in hosts:
        with pytest.raises(BadInput, match=cause):
            choose_address(host, 80, Path("cert.pem"), Path("key.pem"))


def test_a_lan_address_without_tls_cannot_be_made():
    with pytest.raises(BadInput, match="TLS is required"):
        Address(ip_address("192.168.1.13"), 80)
    with pytest.raises(BadInput, match="together"):
        choose_address("192.168.1.13", 80, cert=Path("cert.pem"))


@given(st.ip_addresses())
def test_whatever_is_allowed_is_not_global_and_is_loopback_or_encrypted(ip):
    try:
        address = choose_address(str(ip), 80)
    except BadInput:
        return
    assert not address.ip.is_global and (address.ip.is_loopback or address.tls == Tls())
