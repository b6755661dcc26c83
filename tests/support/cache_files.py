"""Damaged and forged files for the cache of a test run."""

import io
import json
import os
import pickle

import numpy as np

from sigweave.workflow.cache import commit_output


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def overwrite_bytes(path):
    """Change eight bytes in the middle of the file. Its size and modification time are kept."""
    status = path.stat()
    content = bytearray(path.read_bytes())
    middle = slice(len(content) // 2, len(content) // 2 + 8)
    content[middle] = bytes(byte ^ 1 for byte in content[middle])
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def delete_file(path):
    path.unlink()


DAMAGE_FUNCTIONS = [truncate_file, overwrite_bytes, delete_file]


def write_output(path, content):
    """Write the bytes `content` to `path` as a job does, with a matching checksum record."""
    temporary_path = path.with_name(f".tmp.{path.name}")
    temporary_path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path.write_bytes(content)
    path.unlink(missing_ok=True)
    commit_output(temporary_path, path)
    return path


class MarkerPayload:
    """Unpickling this creates the directory `marker_path`."""

    def __init__(self, marker_path):
        self.marker_path = marker_path

    def __reduce__(self):
        return os.mkdir, (str(self.marker_path),)


def build_pickle(marker_path):
    return pickle.dumps(MarkerPayload(marker_path))


def build_npz(tree, *arrays):
    """Return an archive in the layout of `save_value`. Unlike there, arrays can hold objects."""
    buffer = io.BytesIO()
    np.savez(buffer, *arrays, tree=np.frombuffer(json.dumps(tree).encode(), np.uint8))
    return buffer.getvalue()


def build_object_array_npz(marker_path):
    return build_npz(["array", "arr_0"], np.array([MarkerPayload(marker_path)]))


def build_foreign_function_npz(marker_path):
    return build_npz(["os.mkdir", str(marker_path)])


PAYLOAD_BUILDERS = [build_pickle, build_object_array_npz, build_foreign_function_npz]
