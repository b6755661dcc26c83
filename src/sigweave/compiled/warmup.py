"""Import this to initialise numba, which otherwise adds about 0.3 s to the first kernel call."""

from numba.core.registry import cpu_target

cpu_target.target_context.refresh()
