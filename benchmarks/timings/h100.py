"""Compiling each kind of chunk for an H100, on a machine without one, to check its memory."""

import re
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NoReturn
from unittest.mock import patch

import jax
import numpy as np
import pandas as pd
from jax.experimental.topologies import get_topology_desc
from jax.sharding import SingleDeviceSharding

import jaxlasso as jl
from benchmarks.timings.gpu import CALLS, causal, regression
from jaxlasso.core import batching
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import Resampler
from jaxlasso.methods.causal.replicates import Refitting

CARD_BYTES = 84_942_979_072
ALLOCATED_SHARE = 0.75  # JAX's default
# NVIDIA's figures for the H100 SXM, in the fields that XLA asks for.
CARD = f"""
platform_name: "CUDA"  device_description_str: "H100"  dnn_version_info {{ major: 9 }}
gpu_device_info {{
  cuda_compute_capability {{ major: 9 }}  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: {CARD_BYTES}  memory_bandwidth: 3352320000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}}
"""
# Each loads its data, and returns the call.
CHUNKS = {
    "`oal`, stand-in": CALLS["oal"],
    "`ipw`, 7,900 × 150": partial(causal, jl.ipw, 7900, 150),
    "`bayesian_oal`, 300 × 2,000": CALLS["bayesian_oal-2000"],
    "`bayesian_oal`, 1,000,000 × 50": partial(causal, jl.bayesian_oal, 10**6, 50, flexible=False),
    "`bayesian_oal`, time to event, 100,000 × 20": CALLS["survival"],
    "`lasso`, 1,000 × 5,000": partial(regression, jl.lasso, 1000, 5000, penalty=0.1, draws=2000),
    "Logistic `lasso`, 5,000 × 100": CALLS["lasso-bootstrap"],
    "`mixed_lasso`, 30 subjects": CALLS["mixed-bootstrap"],
}


class _ReachedError(Exception):
    """Ends a call at its first chunk, with the resampler, its data and its key."""


def report() -> pd.DataFrame:
    """Give each chunk's memory beside its budget; raise MemoryError if one exceeds that."""
    (card,) = get_topology_desc(platform="cuda", target_config=CARD, topology="1x1x1").devices
    rows = {name: _measure(prepare(), card) for name, prepare in CHUNKS.items()}
    table = pd.DataFrame(rows).T.rename_axis("Chunk").astype({"Replicates": int, "Kernels": int})
    if (table["Memory, GB"] > table["Budget, GB"]).any():
        raise MemoryError(f"A chunk exceeds its budget:\n{table}")
    return table


def _measure(call: Callable[[], Any], card: Any) -> dict[str, float]:
    statistics = {"bytes_limit": int(ALLOCATED_SHARE * CARD_BYTES)}
    host = SimpleNamespace(
        default_backend=lambda: "gpu",
        local_devices=lambda: [SimpleNamespace(memory_stats=lambda: statistics)],
        device_count=lambda: 1,
        tree=jax.tree,
        config=jax.config,
        enable_x64=jax.enable_x64,
    )
    with patch.object(batching, "jax", host):
        (resampler, data, key), budget = _first_chunk(call), batching.chunk_bytes()

    def on_card(leaf: Any) -> jax.ShapeDtypeStruct:
        kind = jax.typeof(leaf)
        return jax.ShapeDtypeStruct(kind.shape, kind.dtype, sharding=SingleDeviceSharding(card))

    with jax.enable_x64(True), patch.object(jax, "default_backend", host.default_backend):
        chunk, shared = resampler._arguments(data, key)
        shapes = jax.tree.map(on_card, (shared, np.arange(resampler.chunk)))
        compiled = Program(chunk).jit().lower(*shapes).compile()
    memory = compiled.memory_analysis()
    return {
        "Replicates": resampler.chunk,
        "Memory, GB": (memory.temp_size_in_bytes + memory.output_size_in_bytes) / 1e9,
        "Budget, GB": budget / 1e9,
        "Kernels": len(re.findall(r" (?:fusion|custom-call)\(", compiled.as_text())),
    }


def _first_chunk(call: Callable[[], Any]) -> tuple[Any, ...]:
    def stop(*found: Any) -> NoReturn:
        raise _ReachedError(*found[:3])

    def stop_refitting(self: Refitting) -> NoReturn:
        stop(self.resampler, self.in_draws(self.study), self.draws.key)

    with (
        patch.object(Resampler, "run", stop),
        patch.object(Refitting, "whole_sample", stop_refitting),
    ):
        try:
            call()
        except _ReachedError as reached:
            return reached.args
    raise ValueError("The call made no draws.")
