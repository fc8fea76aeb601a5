/* Decode a datagram of `edgetrack --udp-format binary`. C99 or C++, with no heap and for any byte order or alignment.
 *
 * In an ESP32 sketch, with a WiFiUDP named udp:
 *
 *     uint8_t bytes[ET_MAX_BYTES];
 *     et_report report;
 *     int length = udp.parsePacket() ? udp.read(bytes, sizeof bytes) : 0;
 *     if (length > 0 && et_decode(bytes, length, &report) && report.state == ET_TRACKING)
 *         steer(report.targets[0].offset[0], report.targets[0].offset[1]);
 *
 * docs/wire-format.md explains the fields, and how to tell a late datagram by its run and seq.
 */
#ifndef EDGETRACK_DATAGRAM_H
#define EDGETRACK_DATAGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { ET_NO_TARGET, ET_TRACKING, ET_LOST, ET_CAMERA_DOWN };

enum {
    ET_VERSION = 1,
    ET_MAX_TARGETS = 8,
    ET_MIN_BYTES = 64,
    ET_BYTES_PER_TARGET = 40,
    ET_MAX_BYTES = ET_MIN_BYTES + (ET_MAX_TARGETS - 1) * ET_BYTES_PER_TARGET
};

typedef struct {
    uint8_t state; /* Steer only by a target that is ET_TRACKING. */
    uint16_t id;
    uint16_t confidence; /* thousandths */
    float box[4];        /* x, y, width and height in pixels */
    float velocity[2];   /* pixels a second */
    float offset[2];     /* of the box's centre: -1 at the left or top edge, 1 at the right or bottom */
} et_target;

typedef struct {
    uint8_t state; /* With targets, that of the first. */
    uint32_t run, seq, frame;
    uint32_t time_ms, latency_us;
    uint16_t width, height;
    size_t target_count;
    et_target targets[ET_MAX_TARGETS];
} et_report;

static inline uint16_t et_u16(const uint8_t *bytes) { return (uint16_t)(bytes[0] | (unsigned)bytes[1] << 8); }

static inline uint32_t et_u32(const uint8_t *bytes) { return et_u16(bytes) | (uint32_t)et_u16(bytes + 2) << 16; }

static inline void et_floats(const uint8_t *bytes, size_t count, float *values) {
    for (size_t index = 0; index < count; index++) {
        uint32_t bits = et_u32(bytes + 4 * index);
        memcpy(&values[index], &bits, sizeof bits);
    }
}

/* Return false if the bytes are not a whole datagram of this version. The report is then not to be used. */
static inline bool et_decode(const uint8_t *bytes, size_t length, et_report *report) {
    if (length < ET_MIN_BYTES || length > ET_MAX_BYTES || (length - ET_MIN_BYTES) % ET_BYTES_PER_TARGET) return false;
    if (bytes[0] != 'E' || bytes[1] != 'T' || bytes[2] != ET_VERSION || bytes[3] > ET_CAMERA_DOWN) return false;
    report->state = bytes[3];
    report->run = et_u32(bytes + 4);
    report->seq = et_u32(bytes + 8);
    report->frame = et_u32(bytes + 12);
    report->time_ms = et_u32(bytes + 16);
    report->latency_us = et_u32(bytes + 20);
    report->width = et_u16(bytes + 24);
    report->height = et_u16(bytes + 26);
    report->target_count = et_u16(bytes + 28) ? 1 + (length - ET_MIN_BYTES) / ET_BYTES_PER_TARGET : 0;
    for (size_t index = 0; index < report->target_count; index++) {
        const uint8_t *fields = bytes + 28 + index * ET_BYTES_PER_TARGET;
        et_target *target = &report->targets[index];
        uint32_t state = index ? et_u32(fields - 4) : report->state;
        if (state != ET_TRACKING && state != ET_LOST) return false;
        target->state = (uint8_t)state;
        target->id = et_u16(fields);
        target->confidence = et_u16(fields + 2);
        et_floats(fields + 4, 4, target->box);
        et_floats(fields + 20, 2, target->velocity);
        et_floats(fields + 28, 2, target->offset);
    }
    return true;
}

#endif
