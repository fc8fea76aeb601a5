"""The default method's tunable numbers, in real units. They are not public: every user gets the same ones.

A learning rate "per frame" is for a thirtieth of a second. cython_src/fields/pace.pxd scales it to other frame rates.
"""

import dataclasses
import functools
from typing import Annotated, TypeAlias

# Each type's annotation is the integer that stands for 1 in the core.
Q8: TypeAlias = Annotated[float, 2**8]
Q12: TypeAlias = Annotated[float, 2**12]
Q15: TypeAlias = Annotated[float, 2**15]
Q16: TypeAlias = Annotated[float, 2**16]
Seconds: TypeAlias = Annotated[float, 10**6]
Percent: TypeAlias = Annotated[float, 100]


# Hashed by identity, which is quick, to cache the tables. Generated methods for so many fields would take megabytes.
@dataclasses.dataclass(frozen=True, eq=False, init=False, repr=False)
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
    tracked_share: Percent = 1
    """The share of each side of the user's box that is tracked. The committee's members differ in it."""
    search_radius: Percent = 1.0
    """Of a wide window, in filter sides."""
    narrow_radius: Percent = 0.55
    """Of a narrow one, which has under half the area."""
    single_rows_from: Q16 = 2
    """Frame rows to a window row, from which it reads the nearest and not two. Memory limits a large target's speed."""

    # The motion model.
    first_momentum: Q12 = 0.3662
    """The share of its velocity that a new target is expected to keep."""
    prediction_error_weight: Q12 = 0.879
    """How fast momentum falls as prediction errors grow against the distance moved."""
    prediction_frames: int = 6
    """The length of those two running means."""

    # The search.
    refine_score: Q12 = 0.1953
    """A position is scored exactly only if a neighbour on the coarse grid scores this much."""
    refine_share: Q12 = 0.3418
    """That neighbour must also reach this share of the best score."""
    colour_share: Q12 = 0.42
    """The weight of the box's mean colour likelihood, against the filter's response."""
    distance_cost: Q12 = 0.5469
    """The share of its score that a position far from the prediction loses."""
    position_spread: Percent = 0.9
    """The standard deviation of that cost, in target sides."""
    position_spread_growth: Percent = 2.5
    """Added over the first second of a loss."""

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
    frame_step: Q12 = 0.21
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
    colour_rate: Q15 = 0.12
    """The histograms' learning rate, per frame."""
    first_colour_share: Q15 = 0.14954
    """The first frame's share of the target's histogram."""
    brightness_rate: Q15 = 0.3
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
    first_template_share: Q15 = 0.35
    """The first frame's share of the patch that the box is aligned to."""

    # Alignment. A gain is the share of a measured error that is corrected in one frame.
    shift_gain: Q12 = 0.3003
    scale_gain: Q12 = 0.52
    aspect_gain: Q12 = 0.1343
    corner_scale_gain: Q12 = 0.171
    corner_aspect_gain: Q12 = 0.0488
    largest_stretch: Q16 = 0.03662
    """The limit on a measured change of size, per frame."""
    aspect_spring: Q12 = 0.025
    """Aspect is measured poorly, so each frame moves it this far toward its average."""
    aspect_rate: Q12 = 0.005
    """The learning rate of that average."""

    # Match quality.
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
    baseline_rate: Q15 = 0.1

    # Lighting.
    grey_chroma: int = 7
    """A frame is grey if no sampled pixel has more chroma than this, in levels."""
    gain_dead_zone: Q12 = 0.13
    """A smaller relative change of the frame's brightness may be the scene's own, and is left alone."""
    cast_dead_zone: Q12 = 0.02
    """The same for chroma, as a share of the brightness."""
    lighting_time: Seconds = 2
    """The time constant with which a change of light is let in."""
    aliasing_from: Q12 = 0.7
    """Windows are averaged once aliasing's energy is this share of the target's detail."""

    # An observation. Its log odds that the box holds the target are the verifier's, plus these terms.
    quality_weight: Q12 = 2
    """The weight of the match quality."""
    neutral_quality: Q12 = 0.6
    """The match quality that counts neither for nor against."""
    familiarity_weight: Q12 = 10
    """The weight of the correlation with the first patch."""
    familiar_from: Q12 = 0.6
    """That correlation counts only as far as it is above this."""
    overlap_weight: Q12 = 0.5
    """The weight of the log odds of the overlap that the verifier expects, less 1."""
    mismatch_weight: Q12 = 4
    """While tracking, this is taken off for each unit of match quality under `mismatch_below`."""
    mismatch_below: Q12 = 0.45
    """A lower quality means that the target changed in one frame, as when something covers it."""
    change_weight: Q12 = 5
    """This is taken off for each unit that the correlation with the first patch falls under its running mean."""
    change_from: Q12 = 0.2
    """A smaller fall is free."""
    change_time: Seconds = 1
    """That mean's time constant."""
    change_accepted_from: Q12 = 0.5
    """It follows a fall only while the observation is positive, or the verifier alone gives this much."""
    clipped_below_gain: Q12 = 0.75
    """Under this gain of the light's compensation, neither fall counts against a plausible match, nor the margin."""
    identity_offset: Q12 = 3
    """How far the verifier's strict output usually lies under its lenient one. What it exceeds that by is a margin."""
    tracked_identity_weight: Q12 = 0.4
    """The weight of that margin while tracking."""
    refine_from: Q12 = -2
    """A candidate with these log odds is verified again after a large correction."""
    refine_size: Q12 = 0.4
    """The share of the overlap from which a correction is large."""
    reorient_from: Q12 = -6
    """A weak box that the verifier gives at least this is also tried mirrored or turned."""
    reorient_margin: Q12 = 2
    """Another orientation must score this much more."""
    reoriented_from: Q12 = 1
    """It must also reach this score."""
    reoriented_identity_from: Q12 = -1
    """Its strict score must reach this."""
    rotation_cost: Q12 = 1
    """One that is not upright first loses this, since most targets stay upright."""
    mirrored: int = 0
    """1 shows the verifier everything mirrored. It then errs differently, which a committee gains by."""

    # The evidence, a running mean of the observations. Thresholds from here on are log odds unless they say otherwise.
    verify_every: Seconds = 0.19
    verify_below_quality: Q12 = 0.6
    """The verifier runs on every frame while the match quality is under this."""
    verify_below: Q12 = 2.5
    """It also does while the evidence is under this."""
    evidence_time: Seconds = 0.035
    lowest_log_odds: Q12 = -10
    """The limits on what one observation counts for."""
    highest_log_odds: Q12 = 5
    lost_below: Q12 = -3.8
    """The target is lost when the evidence falls under this."""
    confidence_gain: Q12 = 0.7
    """The confidence is the logistic function of gain * evidence + bias."""
    confidence_bias: Q12 = 1.3
    mean_time: Seconds = 1.5
    """The time constant of this target's mean log odds."""
    typical_log_odds: Q12 = 5
    """Their starting value."""
    highest_mean: Q12 = 8
    """The most that one observation counts for in them."""
    mean_share: Q12 = 0.6
    """A find or a jump needs more by this share of what the mean log odds exceed the typical by."""

    # Following.
    filter_every: Seconds = 0.09
    """How often the filter runs while optical flow alone gives the box."""
    flow_from_quality: Q12 = 0.85
    """Optical flow may do so after a match of this quality."""
    largest_flow_mismatch: Q12 = 16
    """It also must explain the change in its patch this well, in square pixels."""
    largest_flow_stretch: Q16 = 0.005
    """It measures no size, so the last few matches must have changed the box's by less than this share each."""
    still_within: Q16 = 0.5
    """A target is still while its patch has moved by fewer pixels. Learning it again would only let the box drift."""
    still_dead_zone: Q12 = 0.03
    """Its box is held while the filter's correction is under this share of the overlap."""
    hold_after: Seconds = 1
    """It must first have been so for this long, in which the filter learns its pose and surroundings."""
    narrow_from_quality: Q12 = 0.7
    """The filter searches a narrow window after a match of this quality near the expected place."""
    narrow_core: Percent = 0.6
    """Near means within this share of that window's reach."""
    wide_every: Seconds = 0.4
    """It still searches a wide one this often, to learn the background farther off."""
    look_around_below: Q12 = 0.5
    """The expected box is verified too when an observation is under this."""
    look_far_below: Q12 = -1
    """Under this, the windows around it are searched."""
    jump_from: Q12 = 2.5
    """The least score of a match there that the box may jump to."""
    jump_margin: Q12 = 1.3
    """It must also beat the filter's own match by this."""
    jump_cost: Q12 = 0.35
    """It first loses this for each side of distance."""
    follow_from: Q12 = -3
    """The box does not move to a match under this."""
    learn_from: Q12 = 2
    """Nothing is learned with less evidence."""
    learn_from_quality: Q12 = 0.55
    """Nothing is learned with less match quality."""
    learn_unoccluded_from: Q12 = -3.5
    """Nothing is learned with lower log odds that nothing hides the target."""
    keyframe_every: Seconds = 0.3
    """The least time between keyframes."""
    keyframe_from: Q12 = 1
    """A keyframe needs this much from both its observation and the evidence."""
    keyframe_unoccluded_from: Q12 = 0
    """It needs these log odds that nothing hides the target."""
    keyframe_overlap_from: Q12 = 0
    """It needs these log odds of the overlap."""
    keyframe_old_from: Q12 = 0.5
    """It needs this score from the keyframes other than the newest."""

    # The verifier's corrections to the box.
    correct_from: Q12 = -0.5
    """An observation under this corrects nothing."""
    correction_shift_gain: Q12 = 0.8
    """The share of a correction that is made at once."""
    correction_size_gain: Q12 = 0.6
    shift_dead_zone: Q12 = 0.1
    """A smaller correction, in sides, is within the verifier's own error, and is not made for a steady target."""
    size_dead_zone: Q12 = 0.04
    steady_from: Q12 = 0.77
    """The dead zones start to open at this mean correlation with the recent patches."""
    steady_span: Q12 = 0.1
    """They are fully open this far above it."""
    rigid_at: Q12 = 1
    """No correction is made at this correlation with the first patch."""
    rigid_span: Q12 = 0.12
    """The whole correction is made this far below it."""
    move_model_from: Q12 = 0.18
    """The filter learns the corrected box once the two differ by this share of the overlap."""
    move_steps: int = 1
    """The gradient steps that it takes to do so."""

    # Look-alikes.
    survey_every: Seconds = 0.22
    """How often the target's surroundings are searched for them."""
    survey_alone_every: Seconds = 0.45
    """The same while none is known and the track is strong."""
    first_surveys: int = 3
    """It is not taken to be alone before so many surveys."""
    alone_from_quality: Q12 = 0.7
    """The match quality from which it counts as strong."""
    recheck_below: Q12 = 5
    """After an observation under this, they are searched for the target instead, with an earlier snapshot."""
    changed_below: Q12 = 0.4
    """Every third survey does the same while the mean correlation with the first patch is under this."""
    recheck_quality: Q12 = 0.35
    """The match quality at which a place that the snapshot finds is verified."""
    switch_from: Q12 = 5
    """The least score of such a place that the track may move to."""
    switch_margin: Q12 = 3
    """It must also beat the latest observation by this."""
    survey_quality: Q12 = 0.2
    """The match quality at which a place in the surroundings is verified."""
    distractor_from: Q12 = 0
    """The score at which it is followed as a look-alike."""
    distractor_slack: Q12 = 0.3
    """It counts as seen while its match quality stays within this of its first."""
    distractor_memory: Seconds = 2
    """It is forgotten after this long unseen."""
    distractor_margin: Q12 = 1.7
    """A candidate in its place must score this much more than it did."""
    crossing_from: Q12 = 4
    """The least score of a look-alike that can cross the target."""
    crossing_distance: Q12 = 0.5
    """They are crossing while within so many sides of each other."""
    crossing_time: Seconds = 1.5
    """They must be due to part within this time."""
    crossing_seen_within: Seconds = 1
    """The look-alike must have been seen within this time before the crossing began."""
    crossing_velocity_time: Seconds = 0.4
    """The time constant of both velocities."""

    # Re-detection.
    scan_windows: int = 8
    """Of the spirals, in each frame."""
    scan_verifications: int = 6
    """No further candidate is tried after so many in a frame."""
    restore_after: Seconds = 0.6
    """The model goes back to a snapshot once the target has been lost this long."""
    nearby_from: Q12 = 1.2
    """What a find needs while there is no doubt where the target is."""
    nearby_time: Seconds = 2
    """Doubt is complete after this time without a plausible match."""
    plausible_time: Seconds = 20
    """With a plausible match, it takes this long."""
    nearby_distance: Q12 = 3.5
    """It is complete at once at this distance, in sides."""
    plausible_from: Q12 = -2
    """The score from which a match at the last place is plausible."""
    background_margin: Q12 = 3.8
    """With complete doubt, a find needs this much more than the best of the background."""
    anywhere_from: Q12 = 4
    """The least that it then needs."""
    certain_from: Q12 = 7.5
    """The most that it then needs."""
    first_background: Q12 = 0
    """The least that the background is taken to score when the target is lost."""
    background_decay: Q12 = 1
    """How fast its best score is forgotten, per second."""
    unoccluded_weight: Q12 = 0.5
    """The weight, in a find's score, of the log odds that nothing hides it."""
    typical_unoccluded: Q12 = 3.5
    """Those log odds count from here."""
    size_cost: Q12 = 1.2
    """A find loses this for each doubling or halving of the last size."""
    identity_weight: Q12 = 1
    """The weight of the strict output's margin."""
    guess_from: Q12 = 0.6
    """A lost box moves to a candidate with this much, wherever it is."""
    confirm_time: Seconds = 0.06
    """A find must keep its score for this long."""
    confirm_after: Seconds = 0.3
    """A find at the last place, within this time of the loss, needs no confirming."""

    # Detections from outside.
    detection_time: Seconds = 0.6
    """How long a detection that agrees with the track speaks for it."""
    detection_log_odds: Q12 = 3
    """What it adds to each observation meanwhile."""
    detection_size_gain: Q12 = 0.35
    """In place of `correction_size_gain` meanwhile, as the detector knows the size better."""
    detection_margin: Q12 = 0
    """The track moves to a lone detection elsewhere if that beats the latest observation by this."""
    detection_found_from: Q12 = -6
    """Without a match of this score near a detection, its own box is taken."""
    detection_keyframe_every: Seconds = 0.7
    """A detection that agrees gives a keyframe, if the last is this old."""
    detection_keyframe_from: Q12 = -2
    """It needs this much evidence to do so."""

    def __init__(self, **values: float) -> None:
        if unknown := values.keys() - self.__dataclass_fields__.keys():
            raise TypeError(f"there is no parameter {', '.join(sorted(unknown))}")
        vars(self).update(values)

    @functools.cached_property
    def fixed_point(self) -> dict[str, int]:
        """The members of the struct in cython_src/fields/parameters.pxd."""
        return {
            field.name: round(getattr(self, field.name) * getattr(field.type, "__metadata__", [1])[0])
            for field in dataclasses.fields(self)
            if field.type is not float
        }


DEFAULTS = Parameters()
