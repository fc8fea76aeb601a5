"""The tunable numbers, in fixed point. edgetrack/tracking/methods/parameters.py describes each, and fills this."""

cdef struct Parameters:
    int longest_aspect
    int search_radius  # percent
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
    int brightness_rate  # Q12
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
    int largest_search_stretch  # Q16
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
    int baseline_frames
    int long_term_fall_frames
    int long_term_rise_frames
    int unfamiliar_share  # Q12
    int move_from  # Q12
    int learn_from  # Q12
    int lost_below  # Q12
    int lost_at_once_below  # Q12
    int returned_from  # Q12
    int elsewhere_from  # Q12
    int threshold_rise  # Q12
    int doubt_below  # Q12
    int nearby_from  # Q12
    int fallback_margin  # Q12
    int candidate_from  # Q12
    int restore_from  # Q12
    int fallback_after_frames
    int frames_per_fallback
    int windows_per_frame
    int nearby_frames
    int away_frames
    int return_frames
    int rise_after_frames
    int rise_frames
    int doubt_frames
    int frames_per_snapshot_check
    int frames_per_snapshot
    int snapshots_per_old
