"""A file's bytes, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from compression import zstd
from pathlib import PurePath
from typing import Any

from vtecore.data.files import request as limits
from vtecore.data.files.request import check_bytes, reading_as
from vtecore.inputs.refusal import Refusal

# Known by their first bytes, since R compresses a file without saying so in its name.
PACKERS: dict[str, tuple[bytes, Any]] = {
    ".gz": (rb"\x1f\x8b", gzip),
    ".bz2": (rb"BZh\d1AY", bz2),
    ".xz": (rb"\xfd7zXZ", lzma),
    ".zst": (rb"\x28\xb5\x2f\xfd", zstd),
}


def unpack(content: bytes, name: str) -> tuple[bytes, str]:
    """The bytes inside all layers of compression, and the suffix of the file that they make."""
    path = PurePath(name.lower())
    if path.suffix == ".zip":
        with reading_as("a zip archive"), zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX/" not in n]
            if len(names) != 1:
                raise Refusal(f"The archive holds {len(names)} files.", "Unpack the one to read.")
            content = archive.open(names[0]).read(limits.MAX_BYTES + 1)
        path = PurePath(names[0].lower())
    for suffix, (signature, packer) in [*PACKERS.items()] * 2:
        check_bytes(len(content))
        if re.match(signature, content):
            with reading_as(suffix), packer.open(io.BytesIO(content)) as packed:
                content = packed.read(limits.MAX_BYTES + 1)
    check_bytes(len(content))
    return content, (path.with_suffix("") if path.suffix in PACKERS else path).suffix
