"""Time and memory of the file readers, at two sizes: python benchmarks/readers.py"""

import tempfile
from pathlib import Path

from measuring import Work, cost, print_growth
from races.files import write_files

from qmml_teach.datasets import read_structures, read_table


def prepare(path: Path) -> Work:
    read = read_structures if path.suffix == ".xyz" else read_table
    return lambda: read(path, "y")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        for small, large in zip(write_files(Path(one), 10_000), write_files(Path(other), 100_000)):
            print_growth(f"Reading {small.suffix}", 10_000, cost(prepare, small), cost(prepare, large))
