"""A NumPy archive of plain arrays with a JSON header. It never holds or loads a pickle."""

import json
import zlib
from collections.abc import Mapping
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np

from tdne_ops.storage import schemas
from tdne_ops.storage.base import JsonObject, StoredModel, encode_document


def write_archive(file: BinaryIO, header: StoredModel, arrays: Mapping[str, np.ndarray]) -> None:
    """Write an uncompressed ``.npz`` archive. Dask arrays are fetched one at a time."""
    members = {schemas.HEADER_ARRAY: np.frombuffer(encode_document(header), np.uint8), **arrays}
    with ZipFile(file, "w") as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_archive(file: BinaryIO) -> tuple[JsonObject, Mapping[str, np.ndarray]]:
    """Return the unvalidated header and the arrays. Raise `ValueError` if `file` is damaged."""
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
        header = json.loads(arrays.pop(schemas.HEADER_ARRAY).tobytes())
    # `zipfile` raises RuntimeError if a damaged flag declares encryption or an unknown compression.
    except (BadZipFile, EOFError, KeyError, RuntimeError, zlib.error) as error:
        raise ValueError(f"The archive is damaged: {error!r}") from error
    if not isinstance(header, dict):
        raise ValueError("The header of the archive is not a JSON object.")
    return header, arrays
