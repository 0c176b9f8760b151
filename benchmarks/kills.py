"""Kill `vimenc fit` at random moments, then compare with an unbroken run: `python -m benchmarks.kills N OPTION...`."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background shell would have children ignore it.
    n_kills, rng = int(sys.argv[1]), random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:

        def start(name: str) -> subprocess.Popen:
            folder = Path(scratch) / name
            command = [Path(sys.executable).with_name("vimenc"), "fit", "--device", "cpu", "--out", folder]
            environment = os.environ | {"VIMENC_HOME": str(folder)}
            return subprocess.Popen(
                [*command, *sys.argv[2:]], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            )

        def stored() -> dict[Path, int]:
            return {path: path.stat().st_ino for path in Path(scratch).glob("broken/store/*.safetensors")}

        n_fits, n_started, killed = start("whole").communicate()[1].count("Fitting"), 0, 0
        while killed < n_kills:
            before, process = stored(), start("broken")
            if not any("Fitting" in line for line in process.stderr):
                break
            time.sleep(rng.expovariate(6))
            process.send_signal(rng.choice([signal.SIGKILL, signal.SIGINT]))
            n_started += 1 + process.stderr.read().count("Fitting")
            killed += process.wait() != 0
            assert before.items() <= stored().items(), "A finished result was lost or made again."
        n_started += start("broken").communicate()[1].count("Fitting")
        assert len({(Path(scratch) / name / "scores.csv").read_bytes() for name in ("whole", "broken")}) == 1
        assert n_started - n_fits <= killed
        litter = [
            path.name
            for path in Path(scratch).glob("broken/store/*")
            if path.name != "locks" and path.suffix != ".safetensors"
        ]
        print(
            f"{killed} kills; {n_started - n_fits} of {n_fits} fits started again; identical scores; litter: {litter}"
        )
