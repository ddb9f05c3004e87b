"""Writing a file so that nobody sees a part of it."""

import secrets
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    """For what can be made again, and so need not survive a power cut. Several writers may race."""
    partial = path.with_name(f".stoker-{secrets.token_hex(8)}.tmp")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
