"""Host runtime: the private folder in which compiled programs outlive their process.

A program's arrays are all arguments, so a file holds code and shapes, and none of the user's data.
"""

import hashlib
import io
import os
import pickle
import stat
import zlib
from collections.abc import Hashable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

import jax
import platformdirs
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jax.stages import Compiled
from numpy._core._multiarray_umath import __cpu_features__  # JAX has no public way to ask

MAX_BYTES = 2**29
SUFFIX = ".jaxlasso"
LIBRARIES = ("jax", "jaxlib", "optax", "blackjax", "numpyro", "numpy", "scipy")
KNOWN_PACKAGES = ("jaxlasso", "builtins", *LIBRARIES)  # whose code `_environment` accounts for


def folder() -> Path | None:
    """Make the folder; None if the cache is turned off, unwritable, or open to other users."""
    name = os.environ.get("JAXLASSO_CACHE_DIR", platformdirs.user_cache_dir("jaxlasso"))
    with suppress(OSError):
        if name:
            path = Path(name).expanduser()
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            return path if _is_private(path.stat()) else None
    return None


def find(signature: Hashable) -> Path | None:
    """Name the file of a program; None if it is not to be kept."""
    if (place := folder()) is None:
        return None
    try:
        _Describer(description := io.BytesIO()).dump(signature)
    except pickle.PicklingError, TypeError:
        return None
    return place / (hashlib.sha256(_environment() + description.getvalue()).hexdigest() + SUFFIX)


def load(file: Path | None, arguments: Any) -> Compiled | None:
    """Load a program whose ``arguments`` have this tree; None if it is missing or damaged."""
    if file is None:
        return None
    with suppress(OSError, zlib.error), file.open("rb") as opened:
        if _is_private(os.fstat(opened.fileno())):
            code, results, ids = pickle.loads(zlib.decompress(opened.read()))  # which checks a sum
            with suppress(OSError):
                os.utime(file)  # marks it as recently used
            devices = [device for device in jax.local_devices() if device.id in ids]
            return deserialize_and_load(code, arguments, results, execution_devices=devices)
    return None


def save(file: Path | None, compiled: Compiled) -> None:
    """Write a program whole or not at all, and delete those that were used longest ago."""
    # What comes from JAX's own cache would be saved without its kernels.
    if file is None or jax.config.values["jax_compilation_cache_dir"]:
        return
    code, _, results = serialize(compiled)
    executable: Any = compiled.runtime_executable()
    ids = [device.id for device in executable.local_devices()]
    draft = file.with_stem(uuid4().hex)
    with suppress(OSError):  # another process may be deleting them too
        draft.touch(mode=0o600)
        draft.write_bytes(zlib.compress(pickle.dumps((code, results, ids)), level=1))
        draft.replace(file)
        kept, total = {path: path.stat() for path in file.parent.glob(f"*{SUFFIX}")}, 0
        for path in sorted(kept, key=lambda path: -kept[path].st_mtime):
            if (total := total + kept[path].st_size) > MAX_BYTES:
                path.unlink()


def _is_private(status: os.stat_result) -> bool:
    """Say whether nobody else can write there. Loading a program runs its code."""
    if os.name == "nt":  # Windows keeps its own lists of who may write
        return True
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@cache
def _environment() -> bytes:
    """Sum up all that can change the code, but for a program's own signature."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for source in sorted(package.rglob("*.py")):
        digest.update(source.read_bytes())
    devices = jax.local_devices()
    hardware = __cpu_features__, devices[0].device_kind, devices[0].client.platform_version
    facts = *hardware, [device.id for device in devices], os.environ.get("XLA_FLAGS")
    return digest.digest() + repr([*facts, *map(version, LIBRARIES)]).encode()


class _Describer(pickle.Pickler):
    """Writes a signature the same way in every process, and refuses one with a user's code.

    That could change under the same name, or hold the user's data.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # equal values are written alike, whether or not they are one object

    def persistent_id(self, value: Any) -> Any:
        if not callable(value) or not hasattr(value, "__qualname__"):
            return None
        if str(value.__module__).partition(".")[0] not in KNOWN_PACKAGES:
            raise pickle.PicklingError
        if isinstance(value, type):
            return value.__module__, value.__qualname__
        line = value.__code__.co_firstlineno if hasattr(value, "__code__") else None
        bound = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return value.__module__, value.__qualname__, line, bound
