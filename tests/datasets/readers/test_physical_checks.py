"""Whatever its format, a file gives the structures that it means, all of them, or says why not."""

import ase.io
import numpy as np
import pytest
from ase import Atoms, units
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from ase.constraints import FixAtoms
from numpy.testing import assert_allclose

from qmml_teach import ForceField
from qmml_teach.datasets import read_structures
from qmml_teach.representations import CompositionFeatures

WATER = "O 0 0 0.119\nH 0 0.763 -0.477\nH 0 -0.763 -0.477\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, text, target=None, **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_structures(tmp_path / name, target, **options)

    return write_and_read


def molfile(atoms, bonds, kind="3D"):
    lines = ["", f"{'':20}{kind}", "", f"{len(atoms):3}{len(bonds):3}  0  0  0  0  0  0  0  0999 V2000"]
    lines += [
        f"{x:10.4f}{y:10.4f}{z:10.4f} {s:3} 0  0" for s, (x, y, z) in zip(atoms.symbols, atoms.positions)
    ]
    return "\n".join([*lines, *(f"{i:3}{j:3}  1  0" for i, j in bonds), "M  END", ""])


def cif(cell, group, sites, more=""):
    names = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
    return "\n".join(
        ["data_x", *(f"_cell_{name} {value}" for name, value in zip(names, cell)), more]
        + [f"_symmetry_space_group_name_H-M '{group}'", "loop_", "_atom_site_type_symbol"]
        + [*(f"_atom_site_fract_{axis}" for axis in "xyz"), *sites, ""]
    )


def test_every_record_of_an_sdf_is_read_with_its_fields(read):
    records = [
        molfile(atoms, [(1, k + 1) for k in range(1, len(atoms))]) + f"> <energy>\n{-len(atoms)}.5\n\n$$$$\n"
        for atoms in map(molecule, ["H2O", "NH3", "CH4"])
    ]
    data = read("three.sdf", "".join(records), "energy")
    assert data.table[["formula", "energy"]].to_numpy().tolist() == [
        ["H2O", -3.5],
        ["H3N", -4.5],
        ["CH4", -5.5],
    ]
    records[1] = records[1][:120] + "\n$$$$\n"
    data = read("broken.sdf", "".join(records), "energy", skip_bad=True)
    assert data.table["formula"].tolist() == ["H2O", "CH4"]
    assert len(data.skipped) == 1 and "broken.sdf, frame 2" in data.skipped[0]


@pytest.mark.parametrize(
    ("z", "kind", "cause"), [(0, "2D", "flat drawing"), (0.4, "3D", "6 of its hydrogen")]
)
def test_a_drawing_or_a_skeleton_is_no_geometry(read, z, kind, cause):
    ethanol = Atoms("CCO", [[0, 0, 0], [1.3, 0.75, z], [2.5, 0, 0]])
    with pytest.raises(ValueError, match=f"{cause}.*SMILES"):
        read("ethanol.mol", molfile(ethanol, [(1, 2), (2, 3)], kind))


@pytest.mark.parametrize(
    ("cell", "group", "sites", "formula"),
    [
        (
            [5.380, 5.442, 7.640, 90, 90, 90],
            "P b n m",
            ["Ca .993 .036 .25", "Ti 0 .5 0", "O .071 .484 .25", "O .711 .289 .037"],
            "Ca4O12Ti4",
        ),
        ([5.431, 5.431, 5.431, 90, 90, 90], "F d -3 m :2", ["Si .125 .125 .125"], "Si8"),
        ([5.431, 5.431, 5.431, 90, 90, 90], "F d -3 m :1", ["Si 0 0 0"], "Si8"),
        ([3.209, 3.209, 5.211, 90, 90, 120], "P 63/m m c", ["Mg .333 .667 .25"], "Mg2"),
    ],
)
def test_symmetry_is_expanded_in_the_files_own_setting(read, cell, group, sites, formula):
    number = "_symmetry_Int_Tables_number 62" if group == "P b n m" else ""
    assert read("a.cif", cif(cell, group, sites, number)).table["formula"].tolist() == [formula]


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ("_chemical_formula_sum 'Ca H2 O2'", "make CaO2, but it states the formula Ca1 H2 O2"),
        ("_chemical_formula_sum 'Ca O2'\n_cell_formula_units_Z 4\n", None),
    ],
)
def test_a_structure_is_held_to_its_files_formula(read, stated, cause):
    text = cif([3.59, 3.59, 4.91, 90, 90, 120], "P -3 m 1", ["Ca 0 0 0", "O .3333 .6667 .234"], stated)
    if cause:
        with pytest.raises(ValueError, match=cause):
            read("a.cif", text)
    else:  # one formula unit is what the formula itself counts
        assert read("a.cif", text).table["formula"].tolist() == ["CaO2"]


def test_a_cell_is_held_to_its_z(read):
    stated = "_chemical_formula_sum Si\n_cell_formula_units_Z 8"
    with pytest.raises(ValueError, match="Si16, and not Z = 8"):
        read("a.cif", cif([5.431] * 3 + [90] * 3, "F d -3 m :1", ["Si .125 .125 .125"], stated))


@pytest.mark.parametrize(("name", "format"), [("a.xyz", "extxyz"), ("POSCAR", "vasp"), ("a.traj", "traj")])
def test_atoms_on_top_of_each_other_are_refused_in_any_format(tmp_path, name, format):
    atoms = bulk("Si", cubic=True)
    atoms.positions[3] = atoms.positions[0] + [0.3, 0, 0]
    atoms.write(tmp_path / name, format)
    with pytest.raises(ValueError, match=rf"{name}, frame 1.*\(Si\) is 0.30 angstrom from"):
        read_structures(tmp_path / name, None)


@pytest.mark.parametrize("name", ["quartz.data", "quartz.lammpstrj"])
def test_numbered_types_need_their_elements(read, name):
    atoms = "1 1 0 0 0\n2 2 1.6 0 0\n3 2 0 1.6 0\n"
    box = "".join(f"0 5 {a}lo {a}hi\n" for a in "xyz")
    text = f"title\n\n3 atoms\n2 atom types\n{box}\nAtoms # atomic\n\n{atoms}"
    if name.endswith("trj"):
        text = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n3\nITEM: BOX BOUNDS pp pp pp\n0 5\n0 5\n0 5\n"
        text += f"ITEM: ATOMS id type x y z\n{atoms}"
    with pytest.raises(ValueError, match="elements="):
        read(name, text)
    assert read(name, text, elements=["Si", "O"]).table["formula"].tolist() == ["O2Si"]


def test_a_title_of_prose_names_no_elements(read):
    text = "In Si we trust\n5.43\n0 .5 .5\n.5 0 .5\n.5 .5 0\n1 1\nDirect\n0 0 0\n.25 .25 .25\n"
    with pytest.raises(ValueError, match="names no elements"):
        read("POSCAR", text)
    assert read("POSCAR", text, elements=["Ga", "As"]).table["formula"].tolist() == ["AsGa"]


def test_disorder_that_ase_hides_still_reaches_the_composition(tmp_path):
    text = cif([3.59] * 3 + [90] * 3, "F m -3 m", ["_atom_site_occupancy", "Fe 0 0 0 0.7", "Ni 0 0 0 0.3"])
    (tmp_path / "a.cif").write_text(text)
    features = CompositionFeatures("fractions").fit(["FeNi"])
    assert_allclose(features.transform([ase.io.read(tmp_path / "a.cif")]), features.transform(["Fe0.7Ni0.3"]))


@pytest.mark.parametrize("comment", ["units=au", "coordinates in atomic units", ""])
def test_bohr_is_refused_until_it_is_named(read, comment):
    water = molecule("H2O")
    lines = "".join(f"{s} {x} {y} {z}\n" for s, (x, y, z) in zip(water.symbols, water.positions / units.Bohr))
    with pytest.raises(ValueError, match="lengths='bohr'"):
        read("a.xyz", f"3\n{comment}\n{lines}")
    assert_allclose(
        read("a.xyz", f"3\n{comment}\n{lines}", lengths="bohr").structures[0].positions, water.positions
    )


@pytest.mark.parametrize("comment", ['energy=-5.07 polarizability_unit="bohr^3"', "energy: -5.07 method=xtb"])
def test_the_rest_of_a_comment_does_no_harm(read, comment):
    assert read("a.xyz", f"3\n{comment}\n{WATER}", "energy").table["energy"].tolist() == [-5.07]


def test_frames_in_two_units_are_never_merged(read):
    with pytest.raises(ValueError, match="in hartree in a.xyz, frame 1.* and in eV in a.xyz, frame 2"):
        read("a.xyz", f"3\nenergy=-76.4 Hartree\n{WATER}3\nenergy=-2079 eV\n{WATER}", "energy")


@pytest.mark.parametrize(
    ("column", "sign"), [("forces", 1), ("REF_forces", 1), ("force", 1), ("forces_xtb", 1), ("gradient", -1)]
)
def test_forces_are_found_under_any_name_and_on_fixed_atoms(read, column, sign):
    rows = "".join(f"{line} {k} 0.5 -1 {'FTT'[k]}\n" for k, line in enumerate(WATER.splitlines()))
    data = read("a.xyz", f"3\nProperties=species:S:1:pos:R:3:{column}:R:3:move_mask:L:1 E=-1\n{rows}", "E")
    expected = sign * np.array([[k, 0.5, -1] for k in range(3)])
    assert_allclose(data.table["forces"][0], expected)
    assert_allclose(data.structures[0].get_forces(), expected)


def test_forces_and_stress_go_with_the_energy_that_was_asked_for(tmp_path):
    atoms = bulk("Cu", cubic=True)
    for k, method in enumerate(["REF", "MACE"], 1):
        atoms.info |= {f"{method}_energy": -k, f"{method}_stress": k * np.arange(6.0)}
        atoms.arrays[f"{method}_forces"] = np.full((4, 3), float(k))
    atoms.write(tmp_path / "a.xyz")
    for k, method in enumerate(["REF", "MACE"], 1):
        data = read_structures(tmp_path / "a.xyz", f"{method}_energy")
        assert_allclose(data.table["forces"][0], k)
        assert_allclose([data.table["stress"][0], data.structures[0].get_stress()], [k * np.arange(6)] * 2)


def test_a_training_file_goes_straight_into_a_model(tmp_path):
    frames = [molecule("H2O") for _ in range(30)]
    for seed, atoms in enumerate(frames):
        atoms.rattle(0.03, seed=seed)
        calculator = EMT()
        atoms.info["REF_energy"] = calculator.get_potential_energy(atoms)
        atoms.arrays["REF_forces"] = calculator.get_forces(atoms)
        atoms.set_constraint(FixAtoms([0]))
    ase.io.write(tmp_path / "train.xyz", frames)
    data = read_structures(tmp_path / "train.xyz", "REF_energy")
    model = ForceField().fit(data.structures[:25], data.table["forces"][:25], data.table["REF_energy"][:25])
    held_out = data.table["REF_energy"][25:]
    assert_allclose(model.predict(data.structures[25:]), held_out, atol=held_out.std() / 10)


def test_a_pdb_of_several_models_may_end_in_end(tmp_path, read):
    ase.io.write(tmp_path / "a.pdb", [molecule("H2O"), molecule("H2O")])
    assert read("b.pdb", (tmp_path / "a.pdb").read_text() + "END\n").table["formula"].tolist() == ["H2O"] * 2


def test_numbered_folders_of_aims_geometries_join_their_labels(tmp_path):
    for k, name in enumerate(["H2O", "NH3"], 1):
        (tmp_path / str(k)).mkdir()
        molecule(name).write(tmp_path / str(k) / "geometry.xyz", "aims")
    (tmp_path / "labels.csv").write_text("id,gap\n2,6.5\n1,7.5\n")
    table = read_structures(tmp_path, "gap", tmp_path / "labels.csv", "id").table
    assert dict(zip(table["formula"], table["gap"])) == {"H2O": 7.5, "H3N": 6.5}
    (tmp_path / "labels.csv").write_text("2,6.5\n1,7.5\n")
    with pytest.raises(ValueError, match="no header"):
        read_structures(tmp_path, "gap", tmp_path / "labels.csv", "id")


@pytest.mark.parametrize(
    "name", ["POSCAR", "a.cif", "a.pdb", "a.sdf", "a.traj", "a.gro", "OUTCAR", "a.log", "a.data"]
)
def test_nonsense_gets_a_message_and_no_python_error(read, name):
    with pytest.raises(ValueError, match=name) as caught:
        read(name, "Dear colleague,\nthe file follows\nnext week.\n" * 4)
    assert not any(word in str(caught.value) for word in ["Error", "NoneType", "index out", "literal"])


def test_another_methods_forces_neither_stop_an_energy_nor_pass_for_its_own(read):
    rows = "".join(f"{line} 1 0 0\n" for line in WATER.splitlines())
    text = f"3\nProperties=species:S:1:pos:R:3:forces:R:3 energy=1 energy_ccsd=2\n{rows}"
    table = read("a.xyz", text, "energy_ccsd").table
    assert table["energy_ccsd"].tolist() == [2] and "forces" not in table and "forces (given)" in table


def test_a_stress_may_have_six_components(read):
    text = '1\nLattice="0 2 2 2 0 2 2 2 0" energy=-3 stress="1 2 3 4 5 6"\nAl 0 0 0\n'
    assert_allclose(read("a.xyz", text, "energy").table["stress"][0], [1, 2, 3, 4, 5, 6])
