"""Time `read_level` beside pandas on a short file and on a 2,294 km one, each in a fresh process."""

import gzip
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

READERS = {
    "read_level": "from trackbed.io.level_file import read_level as read",
    "pandas.read_csv": "from pandas import read_csv as read",
}
TIMED = """
import sys, time
{}
wall, cpu = time.perf_counter(), time.process_time()
read(sys.argv[1])
peak = [line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line][0]
print(f"{{time.perf_counter() - wall:5.2f}} s, {{time.process_time() - cpu:5.2f}} s of CPU, {{int(peak) // 1024}} MB")
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        for km in (50, 2294):
            x = np.arange(4000 * km) / 4
            level = np.convolve(np.random.default_rng(0).normal(0, 0.2, len(x)), np.ones(30), "same").round(2)
            plain = Path(folder) / f"{km}km.csv"
            pyarrow.csv.write_csv(pa.table({"position_m": x, "level_mm": level}), plain)
            with open(plain, "rb") as source, gzip.open(f"{plain}.gz", "wb", 1) as packed:
                shutil.copyfileobj(source, packed)
            for path in (plain, Path(f"{plain}.gz")):
                for name, reader in READERS.items():
                    print(f"{path.name:14} {name:16}", end=" ", flush=True)
                    subprocess.run([sys.executable, "-c", TIMED.format(reader), path], check=True)


if __name__ == "__main__":
    main()
