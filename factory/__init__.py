"""The rules, the record and the engine of the factory."""

import gc

# For every process of ours. At Python's 700, collecting slows each start, and takes half the time to list a long plan.
gc.set_threshold(50_000)
