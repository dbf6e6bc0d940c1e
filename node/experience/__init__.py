"""Working memory for agents: episodes, causal links, scratchpads and projects. All of them are kept as notes.

It imports `search` and what lies below. Start with `episodes.py` and `trials.py`, which write, and then `advice.py`.
`consolidation.py` turns episodes into links and facts.
"""
