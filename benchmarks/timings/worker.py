"""One job in a fresh process: given its name and a number of calls, it prints its findings."""

import json
import resource
import sys
import time

import jax

from benchmarks.timings.jobs import JOBS, LONG_JOBS

call, seconds = (JOBS | LONG_JOBS)[sys.argv[1]].prepare(), []
for _ in range(int(sys.argv[2])):
    started = time.perf_counter()
    effect = call()
    seconds.append(time.perf_counter() - started)

peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
findings = {
    "seconds": seconds,
    "peak_bytes": peak if sys.platform == "darwin" else 1024 * peak,
    "device": f"{jax.devices()[0].device_kind}, JAX {jax.__version__}",
    "estimate": effect.estimate,
    "sd": effect.draws.std(ddof=1),
    "draws": len(effect.draws),
    "failed": effect.failed,
    "coef": effect.coef.iloc[1:].tolist(),
}
print(json.dumps(findings))
