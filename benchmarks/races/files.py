"""The readers. The files repeat the rows of the band gaps and the molecules of QM7."""

import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import ase.io
import numpy as np
import pandas as pd

from qmml_teach.datasets import load_band_gaps, load_crystals, load_qm7, read_structures, read_table

from .timing import race


def write_files(folder: Path, n: int) -> Iterator[Path]:
    """A CSV file, a workbook and an xyz file, of n rows each."""
    table = load_band_gaps().table.sample(n, replace=True, random_state=0).rename(columns={"gap": "y"})
    # A trace of hydrogen makes the formulas all differ, since a repeated one is parsed only once.
    table["formula"] += [f"H0.{k + 1:07}" for k in range(n)]
    table["sample"], table["T"] = [f"sample {k}" for k in range(n)], np.linspace(4, 300, n).round(2)
    table.to_csv(folder / "table.csv", index=False)
    table.to_excel(folder / "table.xlsx", index=False)
    qm7 = load_qm7()
    frames = [
        f"{len(atoms)}\ny={energy}\n"
        + "".join(f"{s} {x:.6f} {y:.6f} {z:.6f}\n" for s, (x, y, z) in zip(atoms.symbols, atoms.positions))
        for atoms, energy in zip(qm7.structures or [], qm7.table["energy"])
    ]
    (folder / "frames.xyz").write_text("".join(islice(cycle(frames), n)), encoding="utf-8")
    return (folder / name for name in ("table.csv", "table.xlsx", "frames.xyz"))


def readers(large: bool) -> None:
    n = 10_000 if large else 100
    with tempfile.TemporaryDirectory() as name:
        csv, xlsx, xyz = write_files(folder := Path(name), n)
        race(
            f"read_table, CSV, {n:,} by 4", lambda: read_table(csv, "y"), {"pandas": lambda: pd.read_csv(csv)}
        )
        wide = pd.read_csv(csv).join(
            pd.DataFrame(np.random.default_rng(0).normal(size=(n, 96)).round(5)).add_prefix("x")
        )
        wide.to_csv(csv, index=False)
        race(
            f"read_table, CSV, {n:,} by 100",
            lambda: read_table(csv, "y"),
            {"pandas": lambda: pd.read_csv(csv)},
        )
        race(
            f"read_table, workbook, {n:,} by 4",
            lambda: read_table(xlsx, "y"),
            {"pandas": lambda: pd.read_excel(xlsx)},
        )
        race(
            f"read_structures, xyz, {n:,} frames",
            lambda: read_structures(xyz, "y"),
            {"ASE": lambda: ase.io.read(xyz, ":")},
        )
        frames = ase.io.read(xyz, f":{n // 5}")
        for atoms in frames:  # generated forces, since only the time to read them matters
            atoms.arrays["REF_forces"] = np.sin(atoms.positions)
        ase.io.write(folder / "training.extxyz", frames)
        race(
            f"read_structures, extended xyz with forces, {n // 5:,} frames",
            lambda: read_structures(folder / "training.extxyz", "y"),
            {"ASE": lambda: ase.io.read(folder / "training.extxyz", ":")},
        )
        for k, atoms in enumerate((load_crystals().structures or [])[: n // 20]):
            atoms.write(folder / f"{k}.cif")
        race(
            f"read_structures, {n // 20} CIF files",
            lambda: read_structures(folder, None, pattern="*.cif"),
            {"ASE": lambda: [ase.io.read(path) for path in folder.glob("*.cif")]},
        )


RACES = [readers]
