"""The catalogue: columns that say which notes a listing, a filter or a count concerns, so that no others are read.

It is derived from the log by the first read that needs it, so writing a note does no work for it. `shelves` is the way
in, `entries` says what is kept of a note, and `sieve` applies a filter. See docs/internals/catalogue.md.
"""
