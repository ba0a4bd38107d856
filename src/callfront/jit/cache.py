"""The disk cache of compiled kernels: one self-checking file for each kernel, signature and processor.

A file holds a checksum and then the machine code. The checksum covers the code and also the kernel's fingerprint, so
a stale file fails the same test as a damaged one: it is ignored, and replaced after the next compilation.
Numba's own cache keeps an index beside its data files, and runs old code if it can write only the index.
"""

import hashlib
import os
import pickle
import secrets
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from numba.core import config, serialize, sigutils
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import AppDirs

from callfront.jit.fingerprint import fingerprint, variant

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        name, key = self._entry(signature, context.codegen())
        for folder in self._folders:
            with suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(key + code).digest():
                    # Numba would import its whole compiler here, which is a third of a small job's time.
                    rtsys.initialize(context)
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # The code holds addresses that are valid only in this process.
            return
        name, key = self._entry(signature, compiled.codegen)
        code = serialize.dumps(compiled._reduce())
        for folder in self._folders:
            with suppress(OSError):
                _replace(folder / name, hashlib.sha256(key + code).digest() + code)
                return

    def _entry(self, signature: Any, codegen: Any) -> tuple[str, bytes]:
        """The name of the file for this signature, and the key that it must have been written under."""
        function = self._kernel.py_func
        arguments, result = sigutils.normalize_signature(signature)
        types = (*arguments, result)
        label = variant(function, types, codegen.magic_tuple())
        name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}-{label[:16]}.nbc"
        return name, label.encode() + fingerprint(self._kernel, types)

    @cached_property
    def _folders(self) -> list[Path]:
        """Where to look, in order. A kernel is saved in the first that can be written."""
        source = Path(self._kernel.py_func.__code__.co_filename).absolute().parent
        subfolder = f"{source.name}_{hashlib.sha256(os.fsencode(source)).hexdigest()[:16]}"
        defaults = [source / "__pycache__", Path(AppDirs("numba", appauthor=False).user_cache_dir, subfolder)]
        if not config.CACHE_DIR:
            return defaults
        chosen = Path(config.CACHE_DIR, subfolder)
        with suppress(OSError):
            chosen.mkdir(parents=True, exist_ok=True)
        return [chosen] if os.access(chosen, os.W_OK) else [chosen, *defaults]


def _replace(path: Path, content: bytes) -> None:
    """Write atomically, so that processes that compile at the same time do not spoil each other's files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
