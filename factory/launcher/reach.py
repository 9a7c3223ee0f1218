"""What a started process may touch."""

from pathlib import Path

from msgspec import Struct


class Reach(Struct, frozen=True):
    folder: Path  # its own, where it starts
    folder_writable: bool = True
    writable: tuple[Path, ...] = ()  # named by our own code, so these may lie in hidden places
    readable: tuple[Path, ...] = ()
    network: bool = True
    allow_paths: tuple[str, ...] = ()  # from settings: writable, and never the factory's own places
