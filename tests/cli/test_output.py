"""What a command prints, and where."""

import os
import subprocess
import sys

import pytest

from oodlib.cli.output import print_table


def test_a_number_that_rounds_to_zero_has_no_sign(capsys):
    print_table([{"change": -0.0001}, {"change": -0.002}], as_json=False)
    assert capsys.readouterr().out.split() == ["change", "0.000", "-0.002"]


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe gives another error there")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_stops_early_causes_no_error(unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, "-c", "import sys, oodlib.cli; sys.exit(oodlib.cli.main())", "run"],
        stdout=writing,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
