"""Shared by the tests of `eval`, `bench` and the benchmark scripts."""

import cv2

from edgetrack.evaluation.runs import owned_frames
from edgetrack.sources.pattern import Pattern


def write_labelled_clip(folder, name, frames):
    demo = Pattern(size=(160, 120), frames=frames, target=(32, 32))
    video = cv2.VideoWriter(str(folder / f"{name}.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (160, 120))
    lines = []
    for frame, _ in owned_frames(demo):
        video.write(frame)
        lines.append(",".join(map(str, demo.box)))
    video.release()
    (folder / f"{name}.txt").write_text("\n".join(lines))


def rows(output, title):
    """The rows of the first table whose title starts so, each as {column: cell}."""
    lines = output.split(f"### {title}")[1].split("\n\n")[1].splitlines()
    header, _, *body = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in body]
