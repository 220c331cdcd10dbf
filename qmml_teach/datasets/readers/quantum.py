"""The output of Gaussian, ORCA and their like. cclib parses it."""

import io
import logging
import re
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from ase import Atoms, units
from ase.calculators.singlepoint import SinglePointCalculator
from cclib.io.ccio import guess_filetype
from cclib.parser.utils import convertor
from scipy.spatial.distance import pdist

from .record import Frame, Record, Refusal, refused

# The programs for which cclib says whether a job ended well.
PROGRAMS = [
    "ADF",
    "DALTON",
    "GAMESS",
    "GAMESSUK",
    "Gaussian",
    "Jaguar",
    "Molpro",
    "MOPAC",
    "NWChem",
    "ORCA",
    "Psi4",
    "QChem",
    "Turbomole",
    "XTB",
]
# cclib's `grads` are forces for some programs and gradients for others. The rest give no forces here.
FORCE_SIGN = {"Gaussian": 1, "ORCA": -1}
# Totals that cclib does not read, in hartree: of double hybrids, ONIOM, counterpoise, and ORCA's corrections.
TOTALS = re.compile(
    r"(?:E2\(\w+\) =.*E\(\w+\) =|ONIOM: extrapolated energy =|Counterpoise.? corrected energy =|"
    r"FINAL SINGLE POINT ENERGY)\s*(-?\d+\.\d+(?:D[+-]\d+)?)"
)
# An excited state's total, which is the surface of the forces if there are any.
EXCITED = re.compile(r"Total Energy, E\((?:TD|CIS)\S*\) =\s*(-?\d+\.\d+)")
FAILED = re.compile(
    r"Convergence failure|[Ee]rror termination|SCF NOT CONVERGED|Wavefunction not fully converged"
)
PERIODIC = re.compile("Lengths of translation vectors|NWPW")
TO_EV = units.Hartree / convertor(1, "hartree", "eV")  # cclib's hartree is not quite ASE's


def parser_for(text: str) -> Any:
    """cclib's parser for this output, or None. ASE reads periodic jobs, whose cells cclib ignores."""
    parser: Any = guess_filetype(io.StringIO(text[:100_000]))
    return parser if parser and parser.__name__ in PROGRAMS and not PERIODIC.search(text) else None


def frames(text: str, parser: Any) -> list[Frame]:
    """Each geometry of each job. One that repeats the last, as a frequency job's does, counts once."""
    if failure := FAILED.search(text):
        raise Refusal(f"its calculation failed, with {failure[0]!r}. Run it again, or leave it out.")
    text = re.sub(r"\r\n?", "\n", text)
    first, *later = re.findall(r"(?s).*?Normal termination of Gaussian[^\n]*\n?|.+", text)
    jobs = [first, *(job for job in later if re.search("Link|orientation:", job))]  # no scheduler's footer
    parsed = [(job, data) for job in jobs if hasattr(data := _parse(job, parser), "atomcoords")]
    if not parsed:
        raise Refusal(
            f"{parser.__name__} printed no geometry in it. Give that as xyz, and its values as labels=."
        )
    found: list[Atoms | str] = []
    for job, data in parsed:
        if _method(job, data) != _method(*parsed[-1]):
            found.append(
                "a job used another method than the last. Pass skip_bad=True to keep the last alone."
            )
            continue
        for step in _steps(job, data, parser.__name__):
            if not (found and _repeats(found[-1], step)):
                found.append(step)
            elif "forces" in step.calc.results:
                found[-1] = step
    return [
        ("", refused(step) if isinstance(step, str) else partial(Record, step, units={"energy": "eV"}))
        for step in found
    ]


def _parse(job: str, parser: Any) -> Any:
    class Tolerant(parser):
        """cclib trips over sections that we do not need, such as a linear molecule's rotational constants.

        If it loses one that we do need, the geometries and energies will not pair up.
        """

        def extract(self, inputfile: Any, line: str) -> None:
            with suppress(ValueError, LookupError, AssertionError, AttributeError):
                super().extract(inputfile, line)

    data = Tolerant(io.StringIO(job), loglevel=logging.CRITICAL).parse()
    # cclib reads past the end of ORCA 6's thermochemistry, and so misses the last line.
    if not (data.metadata.get("success") or "ORCA TERMINATED NORMALLY" in job):
        raise Refusal(f"{parser.__name__} did not finish it. Wait, or run it again.")
    return data


def _method(job: str, data: Any) -> tuple[Any, ...]:
    names = set(re.findall(r"SCF Done:\s+E\((\S+)\)", job))
    return names, getattr(data, "nbasis", None), hasattr(data, "mpenergies"), hasattr(data, "ccenergies")


def _repeats(a: Atoms | str, b: Atoms | str) -> bool:
    if isinstance(a, str) or isinstance(b, str) or len(a) != len(b):
        return False
    same_energy = abs(a.get_potential_energy() - b.get_potential_energy()) < 1e-5
    return same_energy and _same_shape(a.positions, b.positions)


def _same_shape(a: np.ndarray, b: np.ndarray) -> bool:
    return np.allclose(pdist(a), pdist(b), atol=1e-5)


def _steps(job: str, data: Any, program: str) -> list[Any]:
    geometries, energies = list(data.atomcoords), _energies(data, job)
    while len(geometries) > max(len(energies), 1) and _same_shape(*geometries[-2:]):
        geometries.pop()  # an optimisation prints its result again
    if len(geometries) == 1 and len(energies) and np.ptp(energies) < 1e-5:
        energies = energies[-1:]
    if len(energies) != len(geometries):
        return [
            f"it has {len(geometries)} geometries and {len(energies)} energies, which cannot be paired. Run "
            "a single point on the geometry that you want."
        ]
    gradients = getattr(data, "grads", []) if program in FORCE_SIGN else []
    if "Standard orientation" in job and not re.search("(Input|Z-Matrix) orientation", job):
        gradients = []  # Gaussian gives them in the input's orientation, which it has not printed
    steps = [Atoms(data.atomnos, positions) for positions in geometries]
    for k, atoms in enumerate(steps):
        results = {"energy": energies[k]}
        if k < len(gradients) and len(steps) - len(gradients) in (0, 1):  # the last step may have none
            results["forces"] = FORCE_SIGN[program] * np.array(gradients[k]) * units.Hartree / units.Bohr
        atoms.calc = SinglePointCalculator(atoms, **results)
    return steps


def _energies(data: Any, job: str) -> np.ndarray:
    """In eV, by the highest method that the job ran."""
    totals = (EXCITED.findall(job) if hasattr(data, "grads") else []) or TOTALS.findall(job)
    if totals:
        return np.array([float(total.replace("D", "e")) for total in totals]) * units.Hartree
    if hasattr(data, "ccenergies"):
        return np.array(data.ccenergies) * TO_EV
    if hasattr(data, "mpenergies"):
        return np.array([orders[-1] for orders in data.mpenergies]) * TO_EV
    return np.array(getattr(data, "scfenergies", [])) * TO_EV
