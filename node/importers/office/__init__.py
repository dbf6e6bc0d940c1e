"""Excel workbooks, Word documents and PDFs. Their libraries run in a process of their own, under caps.

Start with `documents.py`, which turns what that process found into notes, then `conversion.py`, which runs it.
"""
