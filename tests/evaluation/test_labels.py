import numpy as np
import pytest

from edgetrack.evaluation import EvaluationError, label_files
from edgetrack.evaluation.clips import find_clips
from edgetrack.evaluation.label_files import read_labels

EXPECTED = [[12.5, -3, 40, 30], [np.nan] * 4, [1200, 8, 41, 31]]


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "clip.txt"
    path.write_bytes(text.encode(encoding))
    return read_labels(path)


@pytest.mark.parametrize(
    "text",
    [
        "12.5,-3,40,30\nnan,nan,nan,nan\n1200,8,41,31\n",
        "\ufeff12.5,-3,40,30\r\nNaN\r\n1200,8,41,31",
        "12.5\t-3\t40\t30\r0\t0\t0\t0\r1200\t8\t41\t31\r",
        "  12.5  -3 40 30\n\nnan nan nan nan\n1.2e3 8\t41 31\n\n\n",
        "12.5, -3, 40, 30,\nnan, nan, nan, nan,\n1200,\t8,\t41,\t31,\n",
        "x;y;w;h\n12,5;-3;40;30\n#N/A;#N/A;#N/A;#N/A\n1200;8;41;31\n;;;\n",
        "12,5 -3 40 30\nnan\n1200 8 41 31\n",
        'Labels for my clip\n"X","Y","Width (px)","Height (px)"\n"12.5",-3,40,30\nnan\n# later\n1200,8,41,31\n',
        "frame,top,left,height,width\n0,-3,12.5,30,40\n1,,,,\n2,8,1200,31,41\n",
        "frame,x,y,w,h\n10,1200,8,41,31\n8,12.5,-3,40,30\n9,,,,\n",
        'Frame No,x,y,w,h\n"1,000",1200,8,41,31\n998,12.5,-3,40,30\n999,,,,\n',
        "file,x,y,w,h\nf2.jpg,,,,\nf1.jpg,12.5,-3,40,30\nf10.jpg,1200,8,41,31\n",
        "file,x,y,w,h\ntake1.mp4,12.5,-3,40,30\ntake1.mp4,,,,\ntake1.mp4,1200,8,41,31\n",
        'x,y,w,h,note\n12.5,-3,40,30,dark; blurred\n,,,,a|b\n1200,8,41,31,"a;b;c;d"\n',
        "x;y;w;h;note\npx;px;px;px;\n12,5;-3;40;30;a, b, c, d\n;;;;gone\n1200;8;41;31;\n",
        "# y x h w\n-3 12.5 30 40\nnan\n8 1200 31 41\n",
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    np.testing.assert_array_equal(read(tmp_path, text), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "labels no frame"),
        ("nan\nnan\n", "labels no frame"),
        ("1,2,3,4\n1,2,3\n", "line 2: expected 4 values"),
        ("0,1,2,3,4\n", "line 1: expected 4 values"),
        ("12,5,3,0,40,0,30,0\n", "line 1: expected 4 values"),
        ("1o,2,3,4\n1,2,3,4\n", "line 1: a label is four finite numbers"),
        ("1,2,nan,4\n", "line 1: a label is four finite numbers"),
        ("1,2,inf,4\n", "line 1: a label is four finite numbers"),
        ("1,2,-3,4\n", "no negative size"),
        ("x1,y1,x2,y2\n1,2,3,4\n", "line 1: a header must name"),
        ("cx,cy,w,h\n1,2,3,4\n", "line 1: a header must name"),
        ("5;6;7;8\n1,200;8;41;31\n", "line 2: 1,200 could have a decimal comma"),
        ("5,5;6;7;8\n1.200;8;41;31\n", "line 2: 1.200 has a point"),
        ("1,2,3,4\n#VALUE!,2,3,4\n", "line 2: a label is four finite numbers"),
        ("0.2,0.3,0.4,0.5\nnan\n0,0,1,1\n", "shares of the frame"),
        ("frame,x,y,w,h\n1,2,3,4,5\n1,6,7,8,9\n", "two rows for frame 1"),
        ("frame,x,y,w,h\n1,2,3,4,5\n,6,7,8,9\n", "label 2 has no frame number"),
        ("1,2,3,4,a; b\n1,2,3,4\n", "line 1: expected 4 values"),
        ("1,1,1,1\n" * 500_001, "more than 500,000 lines"),
        ("1," * 1000, "at most 1000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_or_ambiguous_file_names_the_cause(tmp_path, text, message):
    with pytest.raises(EvaluationError, match=message):
        read(tmp_path, text)


def test_other_encodings_and_huge_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(EvaluationError, match="save it as UTF-8"):
        read(tmp_path, "1,2,3,4\n", "utf-16")
    monkeypatch.setattr(label_files, "MAX_LABEL_BYTES", 10)
    with pytest.raises(EvaluationError, match="too large"):
        read(tmp_path, "1,2,3,4\n" * 2)


def test_videos_pair_with_their_labels_and_other_files_are_ignored(tmp_path):
    for name in ("b.v2.MP4", "b.v2.csv", "a.avi", "a.txt", "README.txt", "._a.mp4"):
        (tmp_path / name).write_text("1,2,3,4\n")
    assert [(clip.name, clip.label_file.name) for clip in find_clips(tmp_path)] == [
        ("a", "a.txt"),
        ("b.v2", "b.v2.csv"),
    ]
    assert [clip.name for clip in find_clips(tmp_path, ["b.v2"])] == ["b.v2"]
    with pytest.raises(EvaluationError, match="no clip named c; it has a, b"):
        find_clips(tmp_path, ["c"])
    (tmp_path / "a.csv").touch()
    with pytest.raises(EvaluationError, match="keep one"):
        find_clips(tmp_path)
    (tmp_path / "c.mp4").touch()
    with pytest.raises(EvaluationError, match=r"c\.txt is missing"):
        find_clips(tmp_path, ["c"])
