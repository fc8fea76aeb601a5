/* Try the decoder on a desktop: print one binary datagram from standard input.
 *
 *     cc print_datagram.c -o print_datagram && socat -u UDP-RECVFROM:5005 - | ./print_datagram
 */
#include <inttypes.h>
#include <stdio.h>

#include "edgetrack_datagram.h"

int main(void) {
    static const char *const states[] = {"no_target", "tracking", "lost", "camera_down"};
    uint8_t bytes[ET_MAX_BYTES + 1]; /* One more, so that a longer input shows. */
    et_report report;
    if (!et_decode(bytes, fread(bytes, 1, sizeof bytes, stdin), &report)) {
        fputs("not a binary edgetrack datagram\n", stderr);
        return 1;
    }
    printf("%s %" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu32 " %d %d\n", states[report.state], report.run,
           report.seq, report.frame, report.time_ms, report.latency_us, report.width, report.height);
    for (size_t index = 0; index < report.target_count; index++) {
        const et_target *target = &report.targets[index];
        printf("%s %d %d %g %g %g %g %g %g %g %g\n", states[target->state], target->id, target->confidence,
               target->box[0], target->box[1], target->box[2], target->box[3], target->velocity[0],
               target->velocity[1], target->offset[0], target->offset[1]);
    }
    return 0;
}
