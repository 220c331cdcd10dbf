"""The units that files name, and what it takes to bring two of them together."""

import re
from collections.abc import Iterable

from ase import units

from .record import Refusal

# Each family's units, by the size of each in the family's first.
FAMILIES = [
    {
        "eV": 1.0,
        "meV": 1e-3,
        "keV": 1e3,
        "hartree": units.Hartree,
        "Ry": units.Rydberg,
        "kcal/mol": units.kcal / units.mol,
        "kJ/mol": units.kJ / units.mol,
    },
    {"eV/atom": 1.0, "meV/atom": 1e-3},
    {"K": 1.0, "mK": 1e-3},
    {"GPa": 1.0, "MPa": 1e-3, "kPa": 1e-6, "Pa": 1e-9, "kbar": 0.1, "bar": 1e-4},
    {"Å": 1.0, "nm": 10.0, "pm": 0.01, "bohr": units.Bohr},
    {"nM": 1.0, "pM": 1e-3, "µM": 1e3, "mM": 1e6, "M": 1e9},
]
SPELLINGS = {
    **{
        unit.lower(): unit for family in FAMILIES[:-1] for unit in family if unit[0] not in "mM"
    },  # meV is not MeV
    **dict.fromkeys(["ha", "eh", "hartrees"], "hartree"),
    **dict.fromkeys(["rydberg"], "Ry"),
    **dict.fromkeys(["angstrom", "ångström"], "Å"),
    "mev": "meV",
}
_KNOWN = sorted(
    {*SPELLINGS, "mev/atom", "mk", "mpa", "a.u.", "au", "°c", "%", "cm-1", "debye"}, key=len, reverse=True
)
UNIT = f"(?i:{'|'.join(map(re.escape, _KNOWN))})"


def standard(unit: str) -> str:
    """One spelling for each unit.

    >>> standard("Ha"), standard("EV"), standard("MeV"), standard("S/cm")
    ('hartree', 'eV', 'MeV', 'S/cm')
    """
    unit = re.sub("^[uμ]M$", "µM", unit.strip())
    return unit if unit in ("MeV", "nM", "pM") else SPELLINGS.get(unit.lower(), unit)  # nM is not nm


def factors(given: Iterable[str], wanted: str | None = None) -> tuple[str, dict[str, float]]:
    """One unit for values that are `given` in several, and the factor that takes each of those to it."""
    spelled = {unit: standard(unit) for unit in given}
    different = list(dict.fromkeys([*([standard(wanted)] if wanted else []), *spelled.values()]))
    if len(different) == 1:
        return wanted or next(iter(spelled)), dict.fromkeys(spelled, 1.0)
    for family in FAMILIES:
        if set(different) <= set(family):
            common = different[0] if wanted else next(unit for unit in family if unit in different)
            return wanted or common, {unit: family[name] / family[common] for unit, name in spelled.items()}
    raise Refusal(f"its values are in the units {different}. Convert them to one, or read them separately.")
