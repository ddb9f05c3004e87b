"""What is known of a file or an object without reading it."""

from typing import NamedTuple


class FileInfo(NamedTuple):
    size: int  # as it is stored
    version: str  # an object's ETag or generation, or a file's times
    is_gzip_encoded: bool = False  # Cloud Storage unpacks such an object for whoever reads it whole

    @property
    def stamp(self) -> str:
        """Changes when the file does."""
        return f"{self.size}-{self.version}"
