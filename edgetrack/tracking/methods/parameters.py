"""The default method's tunable numbers, in real units. They are not public: every user gets the same ones."""

import dataclasses
import functools
from typing import Annotated, TypeAlias

# Each type's annotation is the integer that stands for 1 in the core.
Q8: TypeAlias = Annotated[float, 2**8]
Q12: TypeAlias = Annotated[float, 2**12]
Q15: TypeAlias = Annotated[float, 2**15]
Q16: TypeAlias = Annotated[float, 2**16]
Percent: TypeAlias = Annotated[float, 100]


@dataclasses.dataclass(frozen=True, eq=False)  # Hashed by identity, which is quick, to cache the tables.
class Parameters:
    """cython_src/fields/geometry.pxd defines tiles, nodes, cells and positions."""

    # The features. These shape the look-up tables, and the core does not see them.
    strength_power: float = 0.75
    """A gradient counts for its magnitude to this power."""
    contrast_floor: float = 400.0
    """Added to the strength around a cell before dividing by it, so that noise is not raised to an edge."""
    edge_gain: float = 4.7
    layers_span: float = 1.32
    """From the middle layer to the outer ones, in standard deviations of the brightness around the target."""
    signed_weight: float = 0.7
    strength_weight: float = 0.3
    layer_weight: float = 0.31
    chroma_weight: float = 0.63
    likelihood_weight: float = 0.71

    # The search window.
    longest_aspect: int = 4
    """The filter's longest aspect ratio. A thinner target is stretched."""
    search_radius: Percent = 1.0
    """In filter sides."""

    # The motion model.
    first_momentum: Q12 = 0.3662
    """The share of its velocity that a new target is expected to keep."""
    prediction_error_weight: Q12 = 0.879
    """How fast momentum falls as prediction errors grow against the distance moved."""
    prediction_frames: int = 6
    """The length of those two running means."""

    # The search.
    refine_score: Q12 = 0.1953
    """A position is scored exactly only if a neighbour on the coarse grid scores this much,"""
    refine_share: Q12 = 0.3418
    """and this share of the best score."""
    colour_share: Q12 = 0.42
    """The weight of the box's mean colour likelihood, against the filter's response."""
    distance_cost: Q12 = 0.5469
    """The share of its score that a position far from the prediction loses."""
    position_spread: Percent = 0.9
    """The standard deviation of that cost, in target sides."""
    position_spread_growth: Percent = 0.1
    """Added with each weak frame."""

    # The filter's weights.
    bag_width: Q12 = 0.127
    """The standard deviation of the positive bag's weights, in target sides."""
    narrowest_bag: Q8 = 0.86
    """In positions. The coarse search would step over a narrower peak."""
    negative_margin: Q12 = 0.0317
    """A negative counts only while it scores above this."""
    smallest_error: Q12 = 0.02
    """Smaller errors are left out of the gradient, for speed."""
    kept_weight: Q15 = 0.99915
    """Weight decay: the share of each weight that a step keeps."""
    frame_step: Q12 = 0.232
    """A frame's gradient step, as a share of Polyak's."""
    initial_step: Q12 = 0.586
    """The same, on the first frame."""
    initial_steps: int = 5
    """On each shifted copy of the first frame."""

    # The components' corners.
    corner_shift_gain: Q8 = 0.117
    """Nodes moved for a slope that, were it every component's, would add 1 to the score in one node."""
    corner_size_gain: Q8 = 0.01
    """The same for a cell's size."""
    longest_corner_step: Q8 = 0.094
    """In nodes."""
    corner_spring: Q12 = 0.0293
    """The share of the way back to its first place that a corner moves in each frame."""
    largest_corner_stretch: Q16 = 0.06104
    """The limit on the stretch that the corners ask of the box."""

    # The colour model.
    brightness_blur: Q15 = 0.09155
    """The share of a colour that counts one brightness level up, and one down."""
    colour_rate: Q15 = 0.13
    """The histograms' learning rate, per frame."""
    first_colour_share: Q15 = 0.14954
    """The first frame's share of the target's histogram."""
    brightness_rate: Q12 = 0.3
    """The learning rate of the brightness's mean and spread, per frame."""
    colour_core_area: Q12 = 0.476
    """The area of the ellipse that counts as target, against the one that fits the box."""
    surround_width: Percent = 0.67
    """The margin that counts as background, in target sides."""

    # The template.
    template_extent: Percent = 1.6
    """In target widths and heights."""
    template_core: Percent = 1.15
    """The part that verifies a match, which must not depend on the background."""
    template_cells: int = 12
    """Along each side, roughly."""
    template_taper: Percent = 0.35
    """The standard deviation of its Gaussian window, in template sides."""
    template_rate: Q15 = 0.04425
    """The average patch's learning rate, per frame."""
    latest_rate: Q15 = 0.49133
    """The latest patch's."""
    means_rate: Q15 = 0.03662
    """That of the lanes' means."""
    first_template_share: Q15 = 0.35095
    """The first frame's share of the patch that the box is aligned to."""

    # Alignment. A gain is the share of a measured error that is corrected in one frame.
    shift_gain: Q12 = 0.3003
    scale_gain: Q12 = 0.6616
    aspect_gain: Q12 = 0.1343
    corner_scale_gain: Q12 = 0.171
    corner_aspect_gain: Q12 = 0.0488
    largest_stretch: Q16 = 0.03662
    """The limit on a measured change of size, per frame."""
    largest_search_stretch: Q16 = 0.13733
    """The same, between two searches for a lost target."""
    aspect_spring: Q12 = 0.0488
    """Aspect is measured poorly, so each frame moves it this far toward its average,"""
    aspect_rate: Q12 = 0.005
    """which has this learning rate."""

    # Confidence.
    response_weight: Q12 = 0.5493
    similarity_weight: Q12 = 1.1719
    means_weight: Q12 = 0.9497
    latest_share: Q12 = 0.62
    """The latest patch's share of the similarity. The rest is the average or the first patch's."""
    baseline_share: Q12 = 0.7324
    """The baseline's share of the expected similarity. The rest is `typical_similarity`."""
    typical_similarity: Q12 = 0.75
    typical_means_distance: Q12 = 0.0806
    largest_means_distance: Q12 = 0.586
    first_response: Q12 = 0.5615
    """The baseline's starting value."""
    first_similarity: Q12 = 0.525
    least_response: Q12 = 0.3003
    """The baseline's floor."""
    baseline_frames: int = 10
    """The length of its running means."""
    long_term_fall_frames: int = 40
    long_term_rise_frames: int = 4
    unfamiliar_share: Q12 = 0.9033
    """A long-term similarity under this share of its baseline raises doubt."""

    # Thresholds on confidence.
    move_from: Q12 = 0.0977
    learn_from: Q12 = 0.3052
    """Below it a frame is weak, and its time goes to searching nearby."""
    lost_below: Q12 = 0.4565
    """After a weak frame."""
    lost_at_once_below: Q12 = 0.0366
    returned_from: Q12 = 0.586
    """`nearby_from` rises to this while the target is lost."""
    elsewhere_from: Q12 = 0.6226
    """To accept a match anywhere in the frame."""
    threshold_rise: Q12 = 0.1099
    """Added to those two in a long loss, since background gets ever more chances."""
    doubt_below: Q12 = 0.6592
    nearby_from: Q12 = 0.476
    """To accept a match close to where, and when, the target was last seen."""
    fallback_margin: Q12 = 0.0977
    """Added for a search with a snapshot."""
    candidate_from: Q12 = 0.3174
    """To search again around a match."""
    restore_from: Q12 = 0.7812
    """For a snapshot to replace the model."""
    fallback_after_frames: int = 16
    frames_per_fallback: int = 5

    # Re-detection.
    windows_per_frame: int = 3
    """At most. This bounds a frame's time."""
    nearby_frames: int = 2
    """Weak frames before the whole frame is searched."""
    away_frames: int = 5
    """Weak frames before every second frame skips the last box."""
    return_frames: int = 21
    """Over which the threshold rises to `returned_from`."""
    rise_after_frames: int = 30
    """When `threshold_rise` starts,"""
    rise_frames: int = 60
    """and how long it takes."""
    doubt_frames: int = 60
    frames_per_snapshot_check: int = 5
    """While in doubt."""
    frames_per_snapshot: int = 16
    snapshots_per_old: int = 12
    """An even number."""

    @functools.cached_property
    def fixed_point(self) -> dict[str, int]:
        """The members of the struct in cython_src/fields/parameters.pxd."""
        return {
            field.name: round(getattr(self, field.name) * getattr(field.type, "__metadata__", [1])[0])
            for field in dataclasses.fields(self)
            if field.type is not float
        }


DEFAULTS = Parameters()
