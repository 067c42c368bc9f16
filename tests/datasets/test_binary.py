import gzip
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sightkit.datasets import load, read_idx

PIXELS = np.arange(3 * 5 * 6, dtype=np.uint8).reshape(3, 5, 6)


def idx(values):
    return struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape) + values.tobytes()


@pytest.mark.parametrize(
    "pattern", ["{}-{}-idx{}-ubyte", "{}-{}.idx{}-ubyte", "emnist-{}-{}-idx{}-ubyte.gz"]
)
def test_idx_splits(pattern, tmp_path):
    pack = gzip.compress if pattern.endswith("gz") else bytes
    for split, count in [("train", 3), ("t10k", 2)]:
        (tmp_path / pattern.format(split, "images", 3)).write_bytes(pack(idx(PIXELS[:count])))
        (tmp_path / pattern.format(split, "labels", 1)).write_bytes(pack(idx(PIXELS[:count, 0, 0])))
    assert_array_equal(load(tmp_path).images, PIXELS)
    for name in (
        tmp_path / "test",
        f"{tmp_path}:t10k",
        tmp_path / pattern.format("t10k", "images", 3),
    ):
        assert load(name).labels == load(tmp_path, "test").labels == ["0", "30"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a whole IDX"),
        (b"GIF89a", "not an IDX"),
        (idx(PIXELS)[:-1], "should hold 90 bytes"),
        (idx(PIXELS) + b"\0", "should hold 90 bytes"),
        (struct.pack(">HBB2I", 0, 8, 2, 2**31, 2**31), "the limit is"),
        (struct.pack(">HBB2I", 0, 8, 2, 2**17, 2**16), "should hold"),
    ],
)
def test_a_damaged_idx_file(content, message, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_idx(tmp_path / "file")


@pytest.mark.parametrize(
    ("batch", "names", "prefix"),
    [("data_batch_1.bin", "batches.meta.txt", b""), ("train.bin", "fine_label_names.txt", b"\7")],
)
def test_cifar(batch, names, prefix, tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (2, 3, 32, 32), np.uint8)
    (tmp_path / batch).write_bytes(
        b"".join(prefix + bytes([1 - i]) + planes[i].tobytes() for i in (0, 1))
    )
    assert load(tmp_path / batch).labels == ["1", "0"]
    (tmp_path / names).write_text("ship\r\nfrog\r\n\r\n")
    assert load(tmp_path).labels == ["frog", "ship"]
    assert_array_equal(load(tmp_path).images, planes.transpose(0, 2, 3, 1))
    (tmp_path / batch).write_bytes(b"short")
    with pytest.raises(ValueError, match="not a CIFAR binary batch"):
        load(tmp_path)


def test_several_sets_in_one_folder_must_be_named(tmp_path):
    for name, count in [("digits-train", 3), ("letters-train", 2)]:
        (tmp_path / f"{name}-images-idx3-ubyte").write_bytes(idx(PIXELS[:count]))
        (tmp_path / f"{name}-labels-idx1-ubyte").write_bytes(idx(PIXELS[:count, 0, 0]))
    with pytest.raises(ValueError, match="one of digits-train, letters-train"):
        load(tmp_path)
    assert len(load(tmp_path, "digits-train").labels) == 3
