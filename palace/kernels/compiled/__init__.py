"""The Numba twins of the kernels above, which say what each does. Importing a module here compiles it.

The kernels are compiled in each process and never cached. Numba's cache has no checksum and is not flushed, so a power
cut can leave machine code that is loaded as it is. They are plain loops that allocate nothing, which compile quickest
and in least memory. They are serial because Numba's thread pools on aarch64 survive neither a fork nor two calling
threads. Start with `loops.py`.
"""
