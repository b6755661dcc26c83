"""Decorators that compile kernels lazily, with a disk cache keyed by CPU type and source code."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.extending import register_jitable

from sigweave.compiled.kernel_cache import KernelCache, create_private_directory
from sigweave.digests import compute_digest, compute_source_digest
from sigweave.locks import acquire_file_lock

CPU_FEATURES = binding.get_host_cpu_features()
# Kernels do not allocate, so they need no reference counting (`_nrt`), which slows both
# compilation and execution.
_NUMBA_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_SOURCE_PATTERNS = ("compiled/*.py", "*/*kernels.py", "extraction/factors.py", "sigma/models.py")


@cache
def _get_kernel_cache_directory() -> Path | None:
    """Return the directory for this CPU type and source code, or None if there is no safe one."""
    # numba's cache key misses edits to a callee's module, and nodes with different CPUs can
    # overwrite each other's entries.
    cache_key = compute_digest(
        binding.get_host_cpu_name(),
        CPU_FEATURES.flatten(),
        numba.__version__,
        os.getuid(),
        compute_source_digest(*_SOURCE_PATTERNS),
    )
    return create_private_directory(cache_key)


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, and cache the machine code on disk.

    `function` and its constants must be in `_SOURCE_PATTERNS`, so that edits are noticed.
    """
    kernel: Any = numba.njit(function, **_NUMBA_OPTIONS)
    cache_directory = _get_kernel_cache_directory()
    if cache_directory is None:
        return kernel
    numba_config: Any = numba.config
    previous_directory = numba_config.CACHE_DIR
    numba_config.CACHE_DIR = str(cache_directory)
    try:
        kernel_cache = KernelCache(function)
    finally:
        numba_config.CACHE_DIR = previous_directory
    # If numba cannot write to `CACHE_DIR`, it falls back to unchecked directories.
    if Path(kernel_cache.cache_path).is_relative_to(cache_directory):
        kernel._cache = kernel_cache  # as in `Dispatcher.enable_caching`
    if not any(cache_directory.rglob(f"*.{function.__name__}-*.nbi")):
        # Not cached yet: let one of the concurrent jobs compile it while the others wait.
        kernel.compile = acquire_file_lock(cache_directory, function.__name__)(kernel.compile)
    return kernel


def jit_inline(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Make `function` callable from kernels, into which it is inlined."""
    return register_jitable(forceinline=True, **_NUMBA_OPTIONS, **options)(function)


def jit_inline_fastmath(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like `jit_inline`, but allow reassociation and fused multiply-add, so that sums vectorise."""
    return jit_inline(function, fastmath={"reassoc", "contract"})
