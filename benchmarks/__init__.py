"""Measurements of speed and quality. Run each as `python -m benchmarks.NAME --help`."""

import os

# Every side of a comparison gets one core, and the BLAS kernels that suit this processor.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
for _name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
    os.environ.pop(_name, None)
