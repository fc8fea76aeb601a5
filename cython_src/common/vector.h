/* The only CPU-specific code: sixteen 16-bit lanes and a few operations on them.
 * Every branch computes exactly the same values. Additions wrap. */
#ifndef EDGETRACK_VECTOR_H
#define EDGETRACK_VECTOR_H

#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINED __attribute__((always_inline))
#define PRIMITIVE static inline ALWAYS_INLINED

/* `part` is one register of 16-bit values, `sums` one of 32-bit sums, `octets` sixteen bytes. */
#if defined(__AVX2__) || defined(__SSSE3__)
#include <immintrin.h>
typedef __m128i octets;
#define octets_load(from) _mm_loadu_si128((const __m128i *)(from))
#define octets_store(to, a) _mm_storeu_si128((__m128i *)(to), a)
#define octets_add _mm_add_epi8
#define octets_pick _mm_shuffle_epi8
#ifdef __AVX2__
#define VECTOR_PATH "avx2"
#define PARTS 1
#define X86(name) _mm256_##name
typedef __m256i part;
#define part_widen(a, i) _mm256_cvtepu8_epi16(a)
#define parts_narrow(p) _mm_packus_epi16(_mm256_castsi256_si128(p[0]), _mm256_extracti128_si256(p[0], 1))
#define sums_fold(a) _mm_add_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1))
#else
#define VECTOR_PATH "ssse3"
#define PARTS 2
#define X86(name) _mm_##name
typedef __m128i part;
#define part_widen(a, i) ((i) ? _mm_unpackhi_epi8(a, _mm_setzero_si128()) : _mm_unpacklo_epi8(a, _mm_setzero_si128()))
#define parts_narrow(p) _mm_packus_epi16(p[0], p[1])
#define sums_fold(a) (a)
#endif
typedef part sums;
#define part_all X86(set1_epi16)
#define part_add X86(add_epi16)
#define part_sub X86(sub_epi16)
#define part_add_saturating X86(adds_epi16)
#define part_min X86(min_epi16)
#define part_max X86(max_epi16)
#define part_mul X86(mullo_epi16)
#define part_scale X86(mulhrs_epi16)
#define part_shift_right X86(srai_epi16)
#define part_mix_pairs(pairs, weights) \
    X86(maddubs_epi16)(*(const unaligned_part *)(pairs), *(const unaligned_part *)(weights))
#define sums_zero() X86(set1_epi32)(0)
#define part_accumulate(total, a, b) X86(add_epi32)(total, X86(madd_epi16)(a, b))
PRIMITIVE int32_t sums_total(sums a) {
    __m128i four = sums_fold(a), two = _mm_add_epi32(four, _mm_shuffle_epi32(four, 0x4e));
    return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_shuffle_epi32(two, 0xb1)));
}

#elif defined(__ARM_NEON)
#include <arm_neon.h>
#define VECTOR_PATH "neon"
#define PARTS 2
typedef uint8x16_t octets;
typedef int16x8_t part;
typedef int32x4_t sums;
#define octets_load vld1q_u8
#define octets_store vst1q_u8
#define octets_add vaddq_u8
#define part_widen(a, i) vreinterpretq_s16_u16(vmovl_u8((i) ? vget_high_u8(a) : vget_low_u8(a)))
#define parts_narrow(p) vcombine_u8(vqmovun_s16(p[0]), vqmovun_s16(p[1]))
#define part_all vdupq_n_s16
#define part_add vaddq_s16
#define part_sub vsubq_s16
#define part_add_saturating vqaddq_s16
#define part_min vminq_s16
#define part_max vmaxq_s16
#define part_mul vmulq_s16
#define part_scale vqrdmulhq_s16
#define part_shift_right(a, bits) ((a) >> (bits))
PRIMITIVE part part_mix_pairs(const uint8_t *pairs, const uint8_t *weights) {
    uint8x8x2_t a = vld2_u8(pairs), b = vld2_u8(weights);
    return vreinterpretq_s16_u16(vmlal_u8(vmull_u8(a.val[0], b.val[0]), a.val[1], b.val[1]));
}
#define sums_zero() vdupq_n_s32(0)
#define accumulate_low(total, a, b) vmlal_s16(total, vget_low_s16(a), vget_low_s16(b))
#ifdef __aarch64__
#define part_accumulate(total, a, b) vmlal_high_s16(accumulate_low(total, a, b), a, b)
#define sums_total vaddvq_s32
#define octets_pick vqtbl1q_u8
#else
#define part_accumulate(total, a, b) vmlal_s16(accumulate_low(total, a, b), vget_high_s16(a), vget_high_s16(b))
PRIMITIVE int32_t sums_total(sums a) {
    int32x2_t two = vadd_s32(vget_low_s32(a), vget_high_s32(a));
    return vget_lane_s32(vpadd_s32(two, two), 0);
}
PRIMITIVE octets octets_pick(octets a, octets at) {
    uint8x8x2_t table = {{vget_low_u8(a), vget_high_u8(a)}};
    return vcombine_u8(vtbl2_u8(table, vget_low_u8(at)), vtbl2_u8(table, vget_high_u8(at)));
}
#endif

#else
#define VECTOR_PATH "scalar"
#define PARTS 16
typedef struct { uint8_t at[16]; } octets;
typedef int16_t part;
typedef uint32_t sums;
#define EACH_OCTET(value) octets out; for (int i = 0; i < 16; i++) out.at[i] = (uint8_t)(value); return out
#define part_min(a, b) ((a) < (b) ? (a) : (b))
#define part_max(a, b) ((a) > (b) ? (a) : (b))
PRIMITIVE octets octets_load(const uint8_t *from) { EACH_OCTET(from[i]); }
PRIMITIVE void octets_store(uint8_t *to, octets a) { memcpy(to, a.at, 16); }
PRIMITIVE octets octets_add(octets a, octets b) { EACH_OCTET(a.at[i] + b.at[i]); }
PRIMITIVE octets octets_pick(octets a, octets at) { EACH_OCTET(a.at[at.at[i]]); }
PRIMITIVE octets parts_narrow(const part *p) { EACH_OCTET(part_min(part_max(p[i], 0), 255)); }
#define part_widen(a, i) ((part)(a).at[i])
#define part_all(value) (value)
#define part_add(a, b) ((part)((a) + (b)))
#define part_sub(a, b) ((part)((a) - (b)))
#define part_add_saturating(a, b) ((part)part_min(part_max((a) + (b), -32768), 32767))
#define part_mul(a, b) ((part)((a) * (b)))
#define part_scale(a, b) ((part)(((a) * (b) + 16384) >> 15))
#define part_shift_right(a, bits) ((part)((a) >> (bits)))
#define part_mix_pairs(pairs, weights) ((part)((pairs)[0] * (weights)[0] + (pairs)[1] * (weights)[1]))
#define sums_zero() 0
#define part_accumulate(total, a, b) ((total) + (uint32_t)((a) * (b)))
#define sums_total(a) ((int32_t)(a))
#endif

typedef struct { part p[PARTS]; } lanes;
#define VECTORISED (PARTS < 16)

#define EACH_PART _Pragma("GCC unroll 16") for (int i = 0; i < PARTS; i++)
#define LANES_OF(value) lanes out; EACH_PART out.p[i] = value; return out
#define LANEWISE(name) PRIMITIVE lanes lanes_##name(lanes a, lanes b) { LANES_OF(part_##name(a.p[i], b.p[i])); }
LANEWISE(add) LANEWISE(sub) LANEWISE(add_saturating) LANEWISE(min) LANEWISE(max) LANEWISE(mul) LANEWISE(scale)

typedef part __attribute__((aligned(1), may_alias)) unaligned_part;
PRIMITIVE lanes lanes_load(const int16_t *from) { LANES_OF(((const unaligned_part *)from)[i]); }
PRIMITIVE void lanes_store(int16_t *to, lanes a) { EACH_PART((unaligned_part *)to)[i] = a.p[i]; }
PRIMITIVE lanes lanes_all(int16_t value) { LANES_OF(part_all(value)); }
PRIMITIVE lanes lanes_shift_right(lanes a, int bits) { LANES_OF(part_shift_right(a.p[i], bits)); }
PRIMITIVE lanes lanes_widen(octets a) { LANES_OF(part_widen(a, i)); }
PRIMITIVE lanes lanes_mix_pairs(const uint8_t *pairs, const uint8_t *weights) {
    LANES_OF(part_mix_pairs(pairs + i * sizeof(part), weights + i * sizeof(part)));
}
PRIMITIVE octets lanes_narrow(lanes a) { return parts_narrow(a.p); }
PRIMITIVE sums sums_add_products(sums total, lanes a, lanes b) {
    EACH_PART total = part_accumulate(total, a.p[i], b.p[i]);
    return total;
}

#endif
