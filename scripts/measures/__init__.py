"""The measurements that `benchmark.py` takes. Each function gives figures by name."""
