"""VLFeat through ctypes, where its shared library is installed (Debian: libvlfeat-dev)."""

import ctypes
import ctypes.util
from functools import cache

import numpy as np
import pytest


@cache
def library():
    name = ctypes.util.find_library("vl")
    if name is None:
        pytest.skip("VLFeat is not installed")
    vl = ctypes.CDLL(name)
    vl.vl_dsift_new_basic.restype = ctypes.POINTER(_DsiftFilter)
    return vl


class _DsiftFilter(ctypes.Structure):
    """The start of VlDsiftFilter in vl/dsift.h, whose accessors are inline functions."""

    _fields_ = [
        ("size_step_bounds_geometry", ctypes.c_int * 13),
        ("use_flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("count", ctypes.c_int),
        ("length", ctypes.c_int),
        ("frames", ctypes.POINTER(ctypes.c_double)),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    ]


def dense_sift(grey, step, size):
    """Flat-window descriptors of unit length, and their centres with the first pixel at 0.5."""
    vl, pixels = library(), np.ascontiguousarray(grey, np.float32)
    handle = vl.vl_dsift_new_basic(pixels.shape[1], pixels.shape[0], step, size)
    state = handle.contents
    state.use_flat_window = 1
    vl.vl_dsift_process(handle, pixels.ctypes.data_as(ctypes.c_void_p))
    descriptors = np.ctypeslib.as_array(state.descriptors, (state.count, 128)).copy()
    xy = np.ctypeslib.as_array(state.frames, (state.count, 4))[:, :2] + 0.5
    vl.vl_dsift_delete(handle)
    return descriptors, xy
