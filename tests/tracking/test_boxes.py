import numpy as np
import pytest

import edgetrack
from edgetrack.cli.main import main
from edgetrack.tracking.boxes import corners_warning


@pytest.mark.parametrize("box", [(0.2, 0.3, 0.4, 0.5), (0, 0, 1e-9, 1e-9)])
def test_the_library_and_the_command_refuse_the_same_boxes(capsys, box):
    with pytest.raises(ValueError, match="must be in pixels"):
        edgetrack.Tracker().init(np.zeros((48, 64), "uint8"), box)
    assert main(["--demo", "--box", ",".join(map(str, box))]) == 2
    assert "--box must be in pixels" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["10,20,30,40\n", "10 20 30 40\r\n", "\t(10, 20, 30, 40)\n"])
def test_a_box_may_come_with_its_line_end(text):
    assert main(["--camera", "--box", text, "--check"]) == 0


@pytest.mark.parametrize("argv", [["--camera", "--size", "320x240", "--check"], ["--demo", "--frames", "1"]])
def test_a_box_that_looks_like_two_corners_gets_a_hint(capsys, argv):
    assert main([*argv, "--box", "200,150,230,180"]) == 0
    assert "two corners, use 200,150,30,30" in capsys.readouterr().err


@pytest.mark.parametrize("box", [(10, 20, 300, 400), (600, 400, 80, 100), (-5, -5, 700, 500), (0, 0, 640, 480)])
def test_other_boxes_get_none(box):
    assert corners_warning(box, (640, 480)) is None
