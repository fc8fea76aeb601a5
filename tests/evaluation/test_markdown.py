from edgetrack.evaluation.markdown import table


def test_a_clip_name_stays_text_in_a_table():
    assert table("t", ["clip"], [["a|<b>\n"]]).splitlines()[-1] == r"| a\|\<b>? |"
