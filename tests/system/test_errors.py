from edgetrack.system.errors import EdgetrackError


def test_the_message_is_the_problem_and_then_any_hint():
    assert str(EdgetrackError("no camera")) == "no camera"
    assert str(EdgetrackError("no camera", "check its cable")) == "no camera: check its cable"


def test_a_copy_made_from_the_arguments_keeps_the_hint():
    copy = EdgetrackError(*EdgetrackError("cannot open a: b", "try c: d").args)
    assert (copy.problem, copy.hint) == ("cannot open a: b", "try c: d")
