"""Kernels' machine code on disk, which processes share."""

import hashlib
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from numba import config, types
from numba.core.caching import FunctionCache
lazy from filelock import FileLock

from agentlex.core.fingerprints import compute_fingerprint

# Longer than any compilation. After it, the lock's holder is taken to be suspended.
_COMPILATION_TIMEOUT = 60


class KernelCache(FunctionCache):
    """Numba's own cache would run old code after an edit to a helper in another file, and can
    mix up the code of two processes that compile at once."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        checked = config.BOUNDSCHECK  # type: ignore[attr-defined]
        fingerprints = compute_fingerprint(self._py_func), _hash_compiler()
        return *super()._index_key(signature, codegen), *fingerprints, checked

    def _load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError), self._lock():
            try:
                return super()._load_overload(signature, context)
            except ImportError, AttributeError, EOFError, UnpicklingError:
                # The entry names a type that an edit removed, or was cut short. Compile anew.
                self.flush()
        return None

    def _save_overload(self, signature: Any, data: Any) -> None:
        # Loaded by another process, code that returns another function's generator would crash.
        if isinstance(data.signature.return_type, types.Generator):
            return
        # A full disk costs the next run a compilation, and this one nothing.
        with suppress(OSError), self._lock():
            super()._save_overload(signature, data)

    def _lock(self) -> FileLock:
        return FileLock(Path(self.cache_path, "kernels.lock"))


def lock_compilation(kernel_cache: Any, signature: tuple[Any, ...]) -> AbstractContextManager[Any]:
    """Wait for any process that compiles this signature, since its result will be in the cache."""
    stack = ExitStack()
    if isinstance(kernel_cache, KernelCache):
        identity = f"{kernel_cache._impl.filename_base}{list(map(str, signature))}"
        name = f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.lock"
        # TimeoutError is an OSError.
        with suppress(OSError):
            lock = FileLock(Path(kernel_cache.cache_path, name), _COMPILATION_TIMEOUT)
            stack.enter_context(lock)
    return stack


@cache
def _hash_compiler() -> str:
    """This package decides the calling convention between cached kernels."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
