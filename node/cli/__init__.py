"""Every `mnemule` command, as a thin front over `Memory`.

It is the node's top layer, and may import any other. Start with `main.py`, then `options.py` and `notes.py`.
A new command is named in `commands.py`.
"""
