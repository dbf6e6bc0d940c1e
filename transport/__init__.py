"""Keys, envelopes and receipts: how ops get from one node to another, whatever carries them.

It imports only `crdt`. Start with `envelope.py` for the bytes, `endpoint.py` for one end, and `session.py` for a link.
"""
