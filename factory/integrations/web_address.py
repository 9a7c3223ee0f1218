"""Where a full shell may listen: loopback, or a private LAN address with TLS. No I/O."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

from msgspec import Struct

from factory.errors import BadInput

# Not `is_private`, which also holds for the wildcard, link-local, documentation and tunnelling ranges.
_LAN = tuple(map(ip_network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")))
_ALLOWED = "Give 127.0.0.1, or this machine's address on your LAN (10.x, 172.16-31.x, 192.168.x or fd..)."


class Tls(Struct, frozen=True):
    """With no files, tuios-web makes and keeps a self-signed certificate."""

    cert: Path | None = None
    key: Path | None = None


class Address(Struct, frozen=True):
    """Only one that is allowed can be made."""

    ip: IPv4Address | IPv6Address
    port: int
    tls: Tls | None = None

    def __post_init__(self) -> None:
        if self.ip.is_unspecified:
            raise BadInput(f"{self.ip} is every address of this machine, public ones included. {_ALLOWED}")
        if not (self.ip.is_loopback or any(self.ip in network for network in _LAN)):
            raise BadInput(f"{self.ip} is not a private LAN address, and the web view is a full shell. {_ALLOWED}")
        if not (self.ip.is_loopback or self.tls):
            raise BadInput(f"On {self.ip} the password and every key would cross the network, so TLS is required.")

    @property
    def url(self) -> str:
        host = f"[{self.ip}]" if self.ip.version == 6 else self.ip
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}"


def choose_address(host: str, port: int, cert: Path | None = None, key: Path | None = None) -> Address:
    """Off loopback, TLS is turned on. A name is not taken, since it may lead elsewhere by the time it is bound."""
    if bool(cert) != bool(key):
        raise BadInput("Give --cert and --key together.")
    written = host.strip().strip("[]")
    try:
        ip = ip_address("127.0.0.1" if written.lower() == "localhost" else written)
    except ValueError:
        raise BadInput(f"{host!r} is not an IP address. {_ALLOWED}") from None
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    return Address(ip, port, Tls(cert, key) if cert or not ip.is_loopback else None)
