"""The tunable numbers, in fixed point. edgetrack/tracking/methods/parameters.py describes each, and fills this."""

from common.tables cimport table_data

cdef struct Parameters:
    # In the order of the dataclass.
    int longest_aspect
    int tracked_share
    int search_radius  # percent
    int narrow_radius
    int single_rows_from  # Q16
    int first_momentum  # Q12
    int prediction_error_weight  # Q12
    int prediction_frames
    int refine_score  # Q12
    int refine_share  # Q12
    int colour_share  # Q12
    int distance_cost  # Q12
    int position_spread  # percent
    int position_spread_growth  # percent
    int bag_width  # Q12
    int narrowest_bag  # Q8
    int negative_margin  # Q12
    int smallest_error  # Q12
    int kept_weight  # Q15
    int frame_step  # Q12
    int initial_step  # Q12
    int initial_steps
    int corner_shift_gain  # Q8
    int corner_size_gain  # Q8
    int longest_corner_step  # Q8
    int corner_spring  # Q12
    int largest_corner_stretch  # Q16
    int brightness_blur  # Q15
    int colour_rate  # Q15
    int first_colour_share  # Q15
    int brightness_rate  # Q15
    int colour_core_area  # Q12
    int surround_width  # percent
    int template_extent  # percent
    int template_core  # percent
    int template_cells
    int template_taper  # percent
    int template_rate  # Q15
    int latest_rate  # Q15
    int means_rate  # Q15
    int first_template_share  # Q15
    int shift_gain  # Q12
    int scale_gain  # Q12
    int aspect_gain  # Q12
    int corner_scale_gain  # Q12
    int corner_aspect_gain  # Q12
    int largest_stretch  # Q16
    int aspect_spring  # Q12
    int aspect_rate  # Q12
    int response_weight  # Q12
    int similarity_weight  # Q12
    int means_weight  # Q12
    int latest_share  # Q12
    int baseline_share  # Q12
    int typical_similarity  # Q12
    int typical_means_distance  # Q12
    int largest_means_distance  # Q12
    int first_response  # Q12
    int first_similarity  # Q12
    int least_response  # Q12
    int baseline_rate  # Q15
    int grey_chroma
    int gain_dead_zone  # Q12
    int cast_dead_zone  # Q12
    int lighting_time  # microseconds
    int aliasing_from  # Q12
    int quality_weight  # Q12
    int neutral_quality  # Q12
    int familiarity_weight  # Q12
    int familiar_from  # Q12
    int overlap_weight  # Q12
    int mismatch_weight  # Q12
    int mismatch_below  # Q12
    int change_weight  # Q12
    int change_from  # Q12
    int change_time  # microseconds
    int change_accepted_from  # Q12
    int clipped_below_gain  # Q12
    int identity_offset  # Q12
    int tracked_identity_weight  # Q12
    int refine_from  # Q12
    int refine_size  # Q12
    int reorient_from  # Q12
    int reorient_margin  # Q12
    int reoriented_from  # Q12
    int reoriented_identity_from  # Q12
    int rotation_cost  # Q12
    int mirrored
    int verify_every  # microseconds
    int verify_below_quality  # Q12
    int verify_below  # Q12
    int evidence_time  # microseconds
    int lowest_log_odds  # Q12
    int highest_log_odds  # Q12
    int lost_below  # Q12
    int confidence_gain  # Q12
    int confidence_bias  # Q12
    int mean_time  # microseconds
    int typical_log_odds  # Q12
    int highest_mean  # Q12
    int mean_share  # Q12
    int filter_every  # microseconds
    int flow_from_quality  # Q12
    int largest_flow_mismatch  # Q12
    int largest_flow_stretch  # Q16
    int still_within
    int still_dead_zone
    int hold_after
    int narrow_from_quality
    int narrow_core
    int wide_every
    int look_around_below  # Q12
    int look_far_below
    int jump_from  # Q12
    int jump_margin  # Q12
    int jump_cost  # Q12
    int follow_from  # Q12
    int learn_from  # Q12
    int learn_from_quality  # Q12
    int learn_unoccluded_from  # Q12
    int keyframe_every  # microseconds
    int keyframe_from  # Q12
    int keyframe_unoccluded_from  # Q12
    int keyframe_overlap_from  # Q12
    int keyframe_old_from  # Q12
    int correct_from  # Q12
    int correction_shift_gain  # Q12
    int correction_size_gain  # Q12
    int shift_dead_zone  # Q12
    int size_dead_zone  # Q12
    int steady_from  # Q12
    int steady_span  # Q12
    int rigid_at  # Q12
    int rigid_span  # Q12
    int move_model_from  # Q12
    int move_steps
    int survey_every  # microseconds
    int survey_alone_every  # microseconds
    int first_surveys
    int alone_from_quality  # Q12
    int recheck_below  # Q12
    int changed_below  # Q12
    int recheck_quality  # Q12
    int switch_from  # Q12
    int switch_margin  # Q12
    int survey_quality  # Q12
    int distractor_from  # Q12
    int distractor_slack  # Q12
    int distractor_memory  # microseconds
    int distractor_margin  # Q12
    int crossing_from  # Q12
    int crossing_distance  # Q12
    int crossing_time  # microseconds
    int crossing_seen_within  # microseconds
    int crossing_velocity_time  # microseconds
    int scan_windows
    int scan_verifications
    int restore_after  # microseconds
    int nearby_from  # Q12
    int nearby_time  # microseconds
    int plausible_time  # microseconds
    int nearby_distance  # Q12
    int plausible_from  # Q12
    int background_margin  # Q12
    int anywhere_from  # Q12
    int certain_from  # Q12
    int first_background  # Q12
    int background_decay  # Q12
    int unoccluded_weight  # Q12
    int typical_unoccluded  # Q12
    int size_cost  # Q12
    int identity_weight  # Q12
    int guess_from  # Q12
    int confirm_time  # microseconds
    int confirm_after  # microseconds
    int detection_time  # microseconds
    int detection_log_odds  # Q12
    int detection_size_gain  # Q12
    int detection_margin  # Q12
    int detection_found_from  # Q12
    int detection_keyframe_every  # microseconds
    int detection_keyframe_from  # Q12


cdef inline Parameters as_parameters(object values) except *:
    """From an int32 array. Cython's own conversion from a dict is 170 kB of code, and slow to compile."""
    if values.nbytes != sizeof(Parameters):
        raise ValueError("the core was compiled for other parameters: build it again")
    return (<const Parameters*>table_data(values))[0]
