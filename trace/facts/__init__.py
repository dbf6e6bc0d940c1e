"""The facts that ops state, resolved into what holds, and what rules derive from them.

It imports `views` and what lies below. Start with `registers.py`.
"""
