"""The simulator's managed fleet: circles, admins, thefts and changed clients. Start with `simulation.py`.

It runs on the machines, sticks and carriers of `sim/fleet/`. The model, in `acts.py`, `roster.py` and `model.py`,
imports nothing of the product's.
"""
