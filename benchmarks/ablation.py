"""Score the default method with each of its parts switched off in turn.

python -m benchmarks.ablation CLIP_FOLDER
"""

import argparse
from pathlib import Path

from tuning import experiment

WITHOUT = {
    "the corner step": "corner_shift_gain=0,corner_size_gain=0,largest_corner_stretch=0",
    "the weighted bag": "bag_width=0,narrowest_bag=0.43",
    "the weight step after the first frame": "frame_step=0,kept_weight=0.99997",
    "the distribution-field lanes": "layer_weight=0",
    "the chroma lanes": "chroma_weight=0",
    "the colour likelihood": "colour_share=0,likelihood_weight=0",
    "scale and aspect": "largest_stretch=0,largest_corner_stretch=0",
    "the template's shift": "shift_gain=0",
    "the cost of distance": "distance_cost=0",
    "the motion model": "first_momentum=0,prediction_error_weight=200",
    "the verifier's corrections": "correction_shift_gain=0,correction_size_gain=0",
    "mirrored and turned crops": "reorient_from=100",
    "later keyframes": "keyframe_from=100",
    "looking around": "look_around_below=-100",
    "re-detection": "scan_verifications=0",
    "the survey for look-alikes": "survey_quality=100",
    "the recheck with snapshots": "recheck_below=-100",
    "the verifier's strict output": "identity_weight=0,tracked_identity_weight=0",
    "frames by optical flow alone": "filter_every=0",
    "narrow windows": "wide_every=0,narrow_radius=1",
    "compensation for light": "gain_dead_zone=8,cast_dead_zone=8",
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    experiment.compare(parser.parse_args(argv).folder, WITHOUT, experiment.Trial())


if __name__ == "__main__":
    main()
