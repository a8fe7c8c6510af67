"""Keeps what is slow to derive from data files, under a checksum of all that it depends on."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

MAX_ENTRIES = 8
MIN_ENTRY_BYTES = 1 << 20
"""A smaller value is quick to compute again, and must not evict a large one."""
_SUFFIX = ".cached"
_DIGEST_BYTES = 32


def get_cache_directory() -> Path:
    """Return the directory named by `AGENTLEX_CACHE`, or else the platform's default."""
    return Path(os.environ.get("AGENTLEX_CACHE") or user_cache_path("agentlex")).expanduser()


def compute_cached(key: bytes, compute: Callable[[], bytes]) -> bytes:
    """Return `compute()`, which must depend on `key` alone, or what it returned in any process.

    An entry that is corrupt or cannot be read or written costs time, and causes no error.
    """
    path = get_cache_directory() / f"{hashlib.sha256(key).hexdigest()}{_SUFFIX}"
    with suppress(OSError), path.open("rb", buffering=0) as file:
        digest, value = file.read(_DIGEST_BYTES), file.read()
        if hashlib.sha256(value).digest() == digest:
            return value
    value = compute()
    if len(value) >= MIN_ENTRY_BYTES:
        with suppress(OSError):
            _write_entry(path, hashlib.sha256(value).digest() + value)
    return value


def _write_entry(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as directory:
        Path(directory, path.name).write_bytes(content)
        Path(directory, path.name).replace(path)
    entries = sorted(path.parent.glob(f"{'[0-9a-f]' * 64}{_SUFFIX}"), key=os.path.getmtime)
    for oldest in entries[:-MAX_ENTRIES]:
        oldest.unlink()
