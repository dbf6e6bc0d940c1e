"""Fuzzing targets. Each takes any bytes, and raises only if mnemule is at fault. See docs/internals/fuzzing.md."""
