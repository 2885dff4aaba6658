"""Times gappykl beside its peers, on one thread and then two. See docs/figures.md."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

PARTS = {"faces": "faces.run", "cases": "programs.cases", "growth": "programs.growth", "shapes": "shapes.run"}


JOBS = ["decompose", "sensors", "fit", "paper", "fill"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder made by tests/run.sh")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--threads", nargs="+", default=["1", "2"])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS, help="of the part 'shapes'")
    parser.add_argument("--isa", default="", help="a cap on the kernels, such as avx2")
    arguments = parser.parse_args()
    here, build = Path(__file__).resolve().parent, arguments.build.resolve()
    for part in arguments.parts:
        for threads in arguments.threads:
            print(f"\n{part}, threads: {threads}", flush=True)
            settings = dict.fromkeys(
                [
                    "OMP_NUM_THREADS",
                    "OPENBLAS_NUM_THREADS",
                    "OPENCV_FOR_THREADS_NUM",
                    "RAYON_NUM_THREADS",
                    "VBPCA_NUM_THREADS",
                ],
                threads,
            ) | {
                "GAPPYKL_BUILD": str(build),
                "GAPPYKL_JOBS": " ".join(arguments.jobs),
                "GAPPYKL_ISA": arguments.isa,
                "GAPPYKL_LIBRARY": str(next(build.rglob("libgappykl.so.1"))),
                "PYTHONPATH": os.pathsep.join([str(here), str(here.parents[1] / "src/python")]),
            }
            program = f"import {PARTS[part].split('.')[0]}; {PARTS[part]}()"
            subprocess.run([sys.executable, "-u", "-c", program], env=os.environ | settings, check=True)


if __name__ == "__main__":
    main()
