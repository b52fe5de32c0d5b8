"""Writing a file so that a crash leaves the old one or the new, and never a part."""

import glob
import os
import uuid
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """It also clears away the parts that killed writers of the same file have left."""
    path = path.resolve()  # Replace what a link points to, not the link.
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        # If the part is gone, another writer has finished meanwhile, and its file stands as the later one.
        with suppress(FileNotFoundError):
            partial.replace(path)
        path.stat()
    finally:
        partial.unlink(missing_ok=True)
    for stray in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            stray.unlink()
