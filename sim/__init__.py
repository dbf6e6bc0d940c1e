"""What tests the product from outside: the fleet simulator, fuzzers, damage trials, benchmarks and the demo.

It may import anything, and nothing imports it. Start with `fleet/simulation.py`.
"""
