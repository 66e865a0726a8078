"""One analysis on every device of several hosts. Each process runs this whole script.

Under Slurm: ``srun --nodes 4 --ntasks-per-node 8 --gpus-per-node 8 python examples/cluster.py``.
By hand, give the first process's address, the number of processes, and this one's index::

    python examples/cluster.py 127.0.0.1:7777 2 0 & python examples/cluster.py 127.0.0.1:7777 2 1
"""

import sys

import jax

import jaxlasso as jl

# This must come before the first computation. With no arguments it asks the scheduler.
jax.distributed.initialize(*sys.argv[1:2], *map(int, sys.argv[2:]))

study = jl.datasets.predise_stand_in()
first = jax.process_index() == 0
effect = jl.oal(
    study.data, "y", treatment="a", covariates=study.covariates, draws=20_000, progress=first
)
if first:
    print(f"{jax.device_count()} devices in {jax.process_count()} processes\n\n{effect}")
