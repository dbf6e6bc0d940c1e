"""Search indexes derived from the trace."""

from mnemule.palace.kernels.hamming import hamming_top_k

__all__ = ["hamming_top_k"]
