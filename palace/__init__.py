"""The search index: it ranks a log's notes by keywords, spelling, conversation, date and, with an encoder, meaning.

It imports nothing else of the project. `source.py` says what it needs from a log, and all its files can be made again
from that log. Start with `index.py`.
"""

from mnemule.palace.kernels.hamming import hamming_top_k

__all__ = ["hamming_top_k"]
