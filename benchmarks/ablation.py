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
    "the snapshots": "doubt_frames=0,fallback_after_frames=1000000",
    "re-detection": "windows_per_frame=1,away_frames=1000000,doubt_frames=0",
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="labelled clips, as for edgetrack eval")
    experiment.compare(parser.parse_args(argv).folder, WITHOUT)


if __name__ == "__main__":
    main()
