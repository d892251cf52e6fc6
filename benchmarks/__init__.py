"""Long measurements. Run them from the checkout, as `python -m benchmarks.NAME`."""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before NumPy loads, as on the command line
