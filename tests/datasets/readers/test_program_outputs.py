"""A program's output gives the job's own energy and forces, and only if the job went well.

The logs are made up, in the programs' layouts.
"""

import numpy as np
import pytest
from ase import units
from ase.build import molecule
from numpy.testing import assert_allclose

from qmml_teach.datasets import read_structures

WATER = molecule("H2O")
FORCES = np.array([[0, 0, 0.02], [0, 0.01, -0.01], [0, -0.01, -0.01]])
RULE = " " + "-" * 69 + "\n"
SCF = " SCF Done:  E(RHF) =  -76.0100000000     A.U. after   10 cycles\n"
DONE = " Normal termination of Gaussian 16 at Mon Jan  1 00:00:00 2024.\n"


def geometry(title, positions):
    head = (
        " Center     Atomic      Atomic             Coordinates (Angstroms)\n Number     Number       Type\n"
    )
    rows = "".join(
        f" {k + 1} {WATER.numbers[k]} 0 {x:f} {y:f} {z:f}\n" for k, (x, y, z) in enumerate(positions)
    )
    return f"{'':25}{title} orientation:\n{RULE}{head}{RULE}{rows}{RULE}"


def gaussian(tmp_path, *parts):
    start = " Entering Gaussian System, Link 0=g16\n Copyright (c) 1988-2019, Gaussian, Inc.\n"
    turned = geometry("Standard", WATER.positions[:, [2, 0, 1]])
    (tmp_path / "job.log").write_text("".join([start, geometry("Input", WATER.positions), turned, *parts]))
    return read_structures(tmp_path / "job.log", "energy")


def test_forces_come_in_the_orientation_of_the_positions(tmp_path):
    rows = "".join(
        f" {k + 1:6} {WATER.numbers[k]:8}{'':7}{x:15.9f}{y:15.9f}{z:15.9f}\n"
        for k, (x, y, z) in enumerate(FORCES)
    )
    head = " Center     Atomic                   Forces (Hartrees/Bohr)\n Number     Number    X   Y   Z\n"
    data = gaussian(tmp_path, SCF, RULE, head, RULE, rows, RULE, DONE)
    positions, forces = data.structures[0].positions, data.table["forces"][0]
    # The products of forces with bonds are the same in any one orientation.
    expected = FORCES @ (WATER.positions - WATER.positions[0]).T * units.Hartree / units.Bohr
    assert_allclose(forces @ (positions - positions[0]).T, expected, atol=1e-4)
    assert data.table["energy"][0] == pytest.approx(-76.01 * units.Hartree, abs=1e-6)


def test_an_mp3_run_gives_its_mp3_energy(tmp_path):
    mp2 = " E2 =    -0.2000000000D+00 EUMP2 =    -0.76210000000000D+02\n"
    mp3 = " E3=       -0.10000000D-01        EUMP3=      -0.76220000000D+02\n"
    assert gaussian(tmp_path, SCF, mp2, mp3, DONE).table["energy"][0] == pytest.approx(
        -76.22 * units.Hartree, abs=1e-6
    )


@pytest.mark.parametrize(
    ("ending", "cause"), [(" Convergence failure -- run terminated.\n", "failed"), ("", "did not finish")]
)
def test_a_failed_or_running_job_gives_no_label(tmp_path, ending, cause):
    with pytest.raises(ValueError, match=f"job.log: .*{cause}"):
        gaussian(tmp_path, SCF, ending)


def vasprun(*steps):
    cell = '<varray name="basis"><v>0 2 2</v><v>2 0 2</v><v>2 2 0</v></varray>'
    structure = f'<crystal>{cell}</crystal><varray name="positions"><v>0 0 0</v></varray></structure>'
    energy = '<energy><i name="e_fr_energy">-3.7</i><i name="e_0_energy">-3.7</i></energy>'
    return (
        '<modeling><kpoints><varray name="kpointlist"><v>0 0 0</v></varray>'
        '<varray name="weights"><v>1</v></varray></kpoints>'
        '<parameters><i type="int" name="NELM">5</i></parameters>'
        '<atominfo><array name="atoms"><set><rc><c>Al</c><c>1</c></rc></set></array></atominfo>'
        f'<structure name="initialpos">{structure}'
        + "".join(
            f"<calculation>{f'<scstep>{energy}</scstep>' * n}<structure>{structure}{energy}</calculation>"
            for n in steps
        )
        + "</modeling>"
    )


def test_a_vasp_step_that_used_up_nelm_gives_no_label(tmp_path):
    (tmp_path / "vasprun.xml").write_text(vasprun(3, 5, 4))
    with pytest.raises(ValueError, match="frame 2.*NELM"):
        read_structures(tmp_path, "energy")
    assert read_structures(tmp_path, "energy", skip_bad=True).table["energy"].tolist() == [-3.7, -3.7]
