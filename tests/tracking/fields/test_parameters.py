import re

from app_support import ROOT

from edgetrack.tracking.methods.parameters import DEFAULTS


def test_the_struct_has_the_same_members_in_the_same_order():
    struct = (ROOT / "cython_src/fields/parameters.pxd").read_text()
    assert re.findall(r"^    int (\w+)", struct, re.MULTILINE) == list(DEFAULTS.fixed_point)
