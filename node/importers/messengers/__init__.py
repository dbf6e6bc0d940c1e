"""Exports of phone and team chats: each message with its time and speaker, and without the program's own notices.

Start with `messages.py`. The formats are tables, in `chat_logs.py` for text and in `chat_records.py` for JSON.
"""
