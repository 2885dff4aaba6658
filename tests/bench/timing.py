"""What the benchmarks share."""

import os
import time
from collections.abc import Callable
from pathlib import Path

Job = Callable[[], object]


def data_folder() -> Path:
    return Path(os.environ["GAPPYKL_DATA"]).resolve()


def best(job: Job, budget: float = 1.0) -> float:
    """The least seconds of as many runs as fit the budget, and of three at least unless they take long."""
    times: list[float] = []
    while not times or sum(times) < budget or (len(times) < 3 and sum(times) < 10 * budget):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(name: str, ours: Job, peers: dict[str, Job], budget: float = 1.0) -> None:
    own = best(ours, budget)
    for peer, job in peers.items():
        other = best(job, budget)
        print(f"{name:50} {own * 1e3:9.2f} ms  {peer:16} {other * 1e3:9.2f} ms {other / own:7.2f}x")
    if not peers:
        print(f"{name:50} {own * 1e3:9.2f} ms")
