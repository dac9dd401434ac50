/* The machine's own intrinsics, on boundary and random operands: SSE to AVX-512 on x86-64, NEON on
 * AArch64. The judge needs a processor with at least AVX2 and SHA. A line of output is one
 * expression, and a hash of its results. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 160, MOST_CASES = 2000, SIZE = 64 };

typedef struct {
  _Alignas(SIZE) unsigned char bytes[SIZE];
} Block;

/* Three operands of each kind, and a place for stores. */
Block ints[3], floats[3], doubles[3], stored;

static const char *names[MOST_CASES];
static uint64_t hashes[MOST_CASES];
static int cases;
static uint64_t state = 1;

static uint64_t random_bits(void) {
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

/* Near an end of a range, or as small as the count of a shift. */
static uint64_t boundary(int bits) {
  uint64_t top = UINT64_C(1) << (bits - 1);
  uint64_t centres[] = {0, 0, top, top, top >> bits / 2, (uint64_t)bits, (uint64_t)-bits};
  uint64_t choice = random_bits() % 10;
  uint64_t spread = choice < 7 ? 1 : (uint64_t)bits;
  return (choice < 7 ? centres[choice] : 0) + random_bits() % (2 * spread + 1) - spread;
}

static double size_of_real(int is_single) {
  static const double special[] = {
      0, 0.5, 1, 1.5, 2.5, 0x1p31, 0x1p32, 0x1p63, 0x1p64, INFINITY, NAN};
  double fraction = 1 + (double)(random_bits() >> 12) / 0x1p52;
  int least = is_single ? -128 : -1024;
  switch (random_bits() % 8) {
  case 0:
  case 1:
    return special[random_bits() % (sizeof special / sizeof *special)];
  case 2:
    return ldexp(fraction, least + 2 - (int)(random_bits() % 6));
  case 3:
    return ldexp(fraction, -least - 1 - (int)(random_bits() % 4));
  default:
    return ldexp(fraction, (int)(random_bits() % 40) - 5);
  }
}

static double real(int is_single) {
  double size = size_of_real(is_single);
  return random_bits() % 2 ? size : -size;
}

/* Of six rounds, four have boundary values of one width, one random bytes, and one few letters. */
static void invent(int round) {
  int kind = round % 6, size = kind < 4 ? 1 << kind : 1;
  for (int operand = 0; operand < 3; operand++) {
    for (int at = 0; at < SIZE; at += size) {
      uint64_t letter = random_bits() % 23 ? 'a' + random_bits() % 2 : 0;
      uint64_t lane = kind < 4 ? boundary(8 * size) : kind == 4 ? random_bits() : letter;
      memcpy(&ints[operand].bytes[at], &lane, (size_t)size);
    }
    for (size_t at = 0; at < SIZE; at += sizeof(double)) {
      float singles[] = {(float)real(1), (float)real(1)};
      double wide = real(0);
      memcpy(&floats[operand].bytes[at], singles, sizeof singles);
      memcpy(&doubles[operand].bytes[at], &wide, sizeof wide);
    }
  }
}

/* `float_size` is that of the lanes, if they are floats. One NaN is as good as another. */
__attribute__((noinline))
void note(const char *name, const void *result, size_t size, size_t float_size) {
  size_t step = float_size ? float_size : size < 8 ? size : 8;
  for (size_t at = 0; at < size; at += step) {
    uint64_t lane = 0;
    memcpy(&lane, (const char *)result + at, step);
    int is_nan = float_size == 4 ? lane << 33 > 0xffULL << 56 : lane << 1 > 0x7ffULL << 53;
    uint64_t mixed = (hashes[cases] ^ (float_size && is_nan ? 1 : lane)) * 0x9e3779b97f4a7c15U;
    hashes[cases] = mixed ^ mixed >> 29;
  }
  names[cases++] = name;
}

#define NOTE(name, expression, float_size)                                                         \
  {                                                                                                \
    __typeof__(expression) result = expression;                                                    \
    note(name, &result, sizeof result, float_size);                                                \
  }
/* An expression whose result is of integers, of floats, of doubles, or is in `stored`. */
#define I(expression) NOTE(#expression, expression, 0)
#define F(expression) NOTE(#expression, expression, 4)
#define D(expression) NOTE(#expression, expression, 8)
#define STORE(expression)                                                                          \
  stored = ints[2];                                                                                \
  expression;                                                                                      \
  note(#expression, &stored, sizeof stored, 0);

/* Declares `x`, `y` and `z`. */
#define OPERANDS(Type, blocks)                                                                     \
  Type x, y, z;                                                                                    \
  memcpy(&x, &(blocks)[0], sizeof x);                                                              \
  memcpy(&y, &(blocks)[1], sizeof y);                                                              \
  memcpy(&z, &(blocks)[2], sizeof z);

#if defined(__x86_64__)
#include <x86intrin.h>
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c,bmi,bmi2,adx,aes,pclmul,sha"))), \
                             apply_to = function)

#define SHIFTS(mm, name)                                                                           \
  I(mm##s##name(x, count)) I(mm##s##name(x, _mm_and_si128(count, _mm_set_epi64x(-1, 127))))
#define SHIFTS_BY_NUMBER(mm, name)                                                                 \
  I(mm##s##name(x, 3)) I(mm##s##name(x, 64)) I(mm##s##name(x, ints[1].bytes[0]))

#define INTEGERS(mm, si, Type)                                                                     \
  static void integers_##si(void) {                                                                \
    OPERANDS(Type, ints)                                                                           \
    __m128i count = _mm_load_si128((__m128i *)&ints[1]);                                           \
    I(mm##avg_epu8(x, y)) I(mm##avg_epu16(x, y)) I(mm##sad_epu8(x, y))                             \
    I(mm##mulhi_epi16(x, y)) I(mm##mulhi_epu16(x, y)) I(mm##mulhrs_epi16(x, y))                    \
    I(mm##madd_epi16(x, y)) I(mm##maddubs_epi16(x, y)) I(mm##mul_epu32(x, y))                      \
    I(mm##mul_epi32(x, y)) I(mm##adds_epi8(x, y)) I(mm##subs_epu16(x, y)) I(mm##abs_epi32(x))      \
    I(mm##packs_epi16(x, y)) I(mm##packs_epi32(x, y))                                              \
    I(mm##packus_epi16(x, y)) I(mm##packus_epi32(x, y))                                            \
    I(mm##hadd_epi16(x, y)) I(mm##hadd_epi32(x, y)) I(mm##hadds_epi16(x, y))                       \
    I(mm##hsub_epi16(x, y)) I(mm##hsub_epi32(x, y)) I(mm##hsubs_epi16(x, y))                       \
    I(mm##sign_epi8(x, y)) I(mm##sign_epi16(x, y)) I(mm##sign_epi32(x, y))                         \
    I(mm##shuffle_epi8(x, y)) I(mm##blendv_epi8(x, y, z)) I(mm##alignr_epi8(x, y, 5))              \
    I(mm##movemask_epi8(x)) I(mm##cmpgt_epi64(x, y)) I(mm##cvtepi8_epi32(count))                   \
    I(mm##mpsadbw_epu8(x, y, 0x0e)) I(mm##mpsadbw_epu8(x, y, 0x3b))                                \
    I(mm##testz_##si(x, y)) I(mm##testc_##si(x, y)) I(mm##testnzc_##si(x, y))                      \
    I(mm##testz_##si(x, ~x)) I(mm##testc_##si(x, x & y)) I(mm##testnzc_##si(x, x & y))             \
    SHIFTS(mm, ll_epi16) SHIFTS(mm, ll_epi32) SHIFTS(mm, ll_epi64) SHIFTS(mm, ra_epi16)            \
    SHIFTS(mm, rl_epi16) SHIFTS(mm, rl_epi32) SHIFTS(mm, rl_epi64) SHIFTS(mm, ra_epi32)            \
    SHIFTS_BY_NUMBER(mm, lli_epi16) SHIFTS_BY_NUMBER(mm, rli_epi64) SHIFTS_BY_NUMBER(mm, rai_epi32)\
    I(mm##sllv_epi32(x, y)) I(mm##sllv_epi64(x, y)) I(mm##srav_epi32(x, y))                        \
    I(mm##srlv_epi32(x, y)) I(mm##srlv_epi64(x, y)) I(mm##lddqu_##si((Type *)&ints[0].bytes[3]))   \
    I(mm##maskload_epi32((int *)&ints[2], x)) I(mm##maskload_epi64((long long *)&ints[2], x))      \
    I(mm##maskload_epi32(NULL, x ^ x))                                                             \
    STORE(mm##maskstore_epi32((int *)&stored, x, y))                                               \
    STORE(mm##maskstore_epi64((long long *)&stored, x, y))                                         \
  }
INTEGERS(_mm_, si128, __m128i)
INTEGERS(_mm256_, si256, __m256i)

#define COMPARE(mm, p, n)                                                                          \
  I(mm##cmp_##p(x, y, n)) I(mm##cmp_##p(x, y, n + 1)) I(mm##cmp_##p(x, y, n + 2))                  \
  I(mm##cmp_##p(x, y, n + 3)) I(mm##cmp_##p(x, x, n + 18))

#define FLOATS(mm, p, Type, Ints, blocks, R)                                                       \
  static void floats##Type(void) {                                                                 \
    OPERANDS(Type, blocks)                                                                         \
    Ints picks = *(Ints *)&ints[0];                                                                \
    R(mm##min_##p(x, y)) R(mm##max_##p(x, y)) R(mm##sqrt_##p(x)) R(mm##addsub_##p(x, y))           \
    R(mm##hadd_##p(x, y)) R(mm##hsub_##p(x, y)) R(mm##blendv_##p(x, y, z))                         \
    R(mm##floor_##p(x)) R(mm##ceil_##p(x)) R(mm##round_##p(x, 8)) R(mm##round_##p(x, 11))          \
    R(mm##round_##p(x, 5)) R(mm##permutevar_##p(x, picks)) I(mm##movemask_##p(x))                  \
    R(mm##fmadd_##p(x, y, z)) R(mm##fnmsub_##p(x, y, z))                                           \
    R(mm##fmaddsub_##p(x, y, z)) R(mm##fmsubadd_##p(x, y, z))                                      \
    I(mm##testz_##p(x, y)) I(mm##testc_##p(x, y)) I(mm##testnzc_##p(x, y))                         \
    I(mm##cvt##p##_epi32(x)) I(mm##cvtt##p##_epi32(x))                                             \
    COMPARE(mm, p, 0) COMPARE(mm, p, 4) COMPARE(mm, p, 8) COMPARE(mm, p, 12)                       \
    R(mm##maskload_##p((void *)&(blocks)[1], picks))                                               \
    STORE(mm##maskstore_##p((void *)&stored, picks, x))                                            \
  }
FLOATS(_mm_, ps, __m128, __m128i, floats, F)
FLOATS(_mm_, pd, __m128d, __m128i, doubles, D)
FLOATS(_mm256_, ps, __m256, __m256i, floats, F)
FLOATS(_mm256_, pd, __m256d, __m256i, doubles, D)

#define FIRST_LANE(s, p, Type, blocks, R)                                                          \
  static void first_lane_##s(void) {                                                               \
    OPERANDS(Type, blocks)                                                                         \
    R(_mm_min_##s(x, y)) R(_mm_max_##s(x, y)) R(_mm_floor_##s(x, y)) R(_mm_round_##s(x, y, 0))     \
    R(_mm_fmadd_##s(x, y, z)) I(_mm_cmplt_##s(x, y)) I(_mm_cmpnge_##s(x, y))                       \
    I(_mm_comieq_##s(x, y)) I(_mm_comilt_##s(x, y)) I(_mm_comile_##s(x, y))                        \
    I(_mm_comigt_##s(x, y)) I(_mm_comige_##s(x, y)) I(_mm_comineq_##s(x, x))                       \
    I(_mm_ucomieq_##s(x, x)) I(_mm_ucomilt_##s(x, y)) I(_mm_ucomineq_##s(x, y))                    \
    I(_mm_cvt##s##_si32(x)) I(_mm_cvt##s##_si64(x)) I(_mm_cvtt##s##_si32(x))                       \
    I(_mm_cvtt##s##_si64(x)) R(_mm_dp_##p(x, y, 0xf1)) R(_mm_dp_##p(x, y, 0x6e))                   \
  }
FIRST_LANE(ss, ps, __m128, floats, F)
FIRST_LANE(sd, pd, __m128d, doubles, D)

static int is_near(float estimate, float exact) { return fabsf(estimate / exact - 1) < 0.001F; }

static void odd_floats(void) {
  OPERANDS(__m256, floats)
  __m128 low = _mm256_castps256_ps128(x), high = _mm256_extractf128_ps(z, 1);
  __m256d wide = _mm256_load_pd((double *)&doubles[0]);
  __m128d pair = _mm256_castpd256_pd128(wide);
  F(_mm_insert_ps(low, high, 0x90)) F(_mm_insert_ps(low, high, 0x75)) F(_mm256_dp_ps(x, y, 0xd7))
  F(_mm_cvtpd_ps(pair)) F(_mm256_cvtpd_ps(wide)) F(_mm_cvtsd_ss(low, pair)) D(_mm256_cvtps_pd(low))
  F(_mm256_permutevar8x32_ps(x, *(__m256i *)&ints[0])) I(_mm_cvtps_pi16(low))
  F(_mm256_cvtph_ps(_mm256_cvtps_ph(x, 0))) F(_mm256_cvtph_ps(_mm_cvtps_ph(low, 4)))
  float n = (float)ints[0].bytes[0] + 1;
  I(is_near(_mm256_rcp_ps(_mm256_set1_ps(n))[5], 1 / n))
  I(is_near(_mm_rcp_ss(_mm_set_ss(n))[0], 1 / n))
  I(is_near(_mm_rsqrt_ps(_mm_set1_ps(n * n))[2], 1 / n)) F(_mm_rsqrt_ss(low)[1])
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  I(_mm_getcsr() >> 6)
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
}

static void gathers(void) {
  OPERANDS(__m256i, ints)
  void *middle = &ints[1];
  __m256i words = _mm256_srai_epi32(x, 29), longs = _mm256_cvtepi32_epi64(*(__m128i *)&words);
  __m128i few_words = _mm256_castsi256_si128(words), few_longs = _mm256_castsi256_si128(longs);
  __m128i otherwise = _mm256_castsi256_si128(y), mask = _mm256_castsi256_si128(z);
  I(_mm256_i32gather_epi32(middle, words, 4)) I(_mm256_mask_i32gather_epi32(y, middle, words, z, 1))
  I(_mm256_mask_i32gather_epi64(y, middle, few_words, z, 8))
  I(_mm256_i64gather_pd(middle, longs, 2))
  I(_mm256_mask_i64gather_epi32(otherwise, middle, longs, mask, 4))
  I(_mm_i32gather_ps(middle, few_words, 4))
  I(_mm_mask_i64gather_epi32(otherwise, middle, few_longs, mask, 8))
  I(_mm_i32gather_pd(middle, few_words, 8))
  I(_mm256_permutevar8x32_epi32(y, x)) I(_mm256_permute4x64_epi64(x, 0x9c))
  I(_mm_minpos_epu16(mask))
  STORE(_mm_maskmoveu_si128(otherwise, mask, (char *)&stored + 1))
  STORE(_mm256_stream_si256((__m256i *)&stored, x))
  _mm_sfence(), _mm_lfence(), _mm_mfence(), _mm_clflush(middle), _mm_pause(), _mm256_zeroupper();
}

#define STRING(mode)                                                                               \
  I(_mm_cmpistri(x, y, mode)) I(_mm_cmpistrm(x, z, mode))                                          \
  I(_mm_cmpestri(x, m, y, n, mode)) I(_mm_cmpestrm(x, m % 4, y, n, mode))
#define STRING_FLAGS(kind, ...)                                                                    \
  I(_mm_cmp##kind##stra(__VA_ARGS__)) I(_mm_cmp##kind##strc(__VA_ARGS__))                          \
  I(_mm_cmp##kind##stro(__VA_ARGS__)) I(_mm_cmp##kind##strs(__VA_ARGS__))                          \
  I(_mm_cmp##kind##strz(__VA_ARGS__))

static void strings(void) {
  OPERANDS(__m128i, ints)
  int m = (int)(random_bits() % 41) - 20, n = (int)(random_bits() % 41) - 20;
  STRING(0x00) STRING(0x51) STRING(0x04) STRING(0x76) STRING(0x37) STRING(0x45)
  STRING(0x18) STRING(0x79) STRING(0x0c) STRING(0x4c) STRING(0x3d)
  STRING_FLAGS(i, x, y, 0x04) STRING_FLAGS(e, x, m, y, n, 0x19)
  I(_mm_cmpestri(x, INT32_MIN, y, n, 0x10))
}

static void cryptography(void) {
  OPERANDS(__m128i, ints)
  I(_mm_aesenc_si128(x, y)) I(_mm_aesenclast_si128(x, y)) I(_mm_aesimc_si128(x))
  I(_mm_aesdec_si128(x, y)) I(_mm_aesdeclast_si128(x, y)) I(_mm_aeskeygenassist_si128(x, 0x9b))
  I(_mm_clmulepi64_si128(x, y, 0x01)) I(_mm_clmulepi64_si128(x, y, 0x10))
  I(_mm_sha1msg1_epu32(x, y)) I(_mm_sha1msg2_epu32(x, y)) I(_mm_sha1nexte_epu32(x, y))
  I(_mm_sha1rnds4_epu32(x, y, 0)) I(_mm_sha1rnds4_epu32(x, y, 1)) I(_mm_sha1rnds4_epu32(x, y, 2))
  I(_mm_sha1rnds4_epu32(x, y, 3)) I(_mm_sha256rnds2_epu32(x, y, z))
  I(_mm_sha256msg1_epu32(x, y)) I(_mm_sha256msg2_epu32(x, y))
}

static void scalars(void) {
  OPERANDS(unsigned long long, ints)
  unsigned a = (unsigned)x, b = (unsigned)y;
  unsigned char carry = (unsigned char)z;
  I(_mm_crc32_u8(a, (uint8_t)b)) I(_mm_crc32_u16(a, (uint16_t)b)) I(_mm_crc32_u32(a, b))
  I(_mm_crc32_u64(x, y)) I(__bextr_u32(a, b)) I(__bextr_u64(x, y)) I(_bzhi_u32(a, b))
  I(_bzhi_u64(x, y))
  I(_pdep_u32(a, b)) I(_pdep_u64(x, y)) I(_pext_u32(a, b)) I(_pext_u64(x, y))
  STORE(I(_addcarry_u64(carry, x, y, (void *)&stored)))
  STORE(I(_addcarryx_u32(carry, a, b, (void *)&stored)))
  STORE(I(_subborrow_u64(carry, x, y, (void *)&stored)))
  STORE(I(_subborrow_u32(carry, a, b, (void *)&stored)))
  I(_mm_madd_pi16((__m64)x, (__m64)y)) I(_mm_packs_pu16((__m64)x, (__m64)y)) I(__rdtsc() > 0)
}

#pragma clang attribute pop
#pragma clang attribute push(                                                                      \
    __attribute__((target("avx512vl,avx512dq,avx512cd,avx512vbmi,avx512vbmi2,avx512vnni,"          \
                          "avx512ifma,avx512bitalg,gfni,vaes,vpclmulqdq,rdrnd"))),                 \
    apply_to = function)

#define WIDE_INTEGERS(mm, Type)                                                                    \
  static void wide##Type(void) {                                                                   \
    OPERANDS(Type, ints)                                                                           \
    uint64_t k = (uint64_t)z[1];                                                                   \
    I(mm##ternarylogic_epi32(x, y, z, 0x96)) I(mm##ternarylogic_epi64(x, y, z, 0xca))              \
    I(mm##ternarylogic_epi32(x, y, z, 0x2d)) I(mm##ternarylogic_epi32(x, y, z, 0))                 \
    I(mm##permutexvar_epi8(x, y)) I(mm##permutexvar_epi16(x, y))                                   \
    I(mm##permutex2var_epi8(x, y, z)) I(mm##permutex2var_epi32(x, y, z))                           \
    I(mm##permutex2var_epi64(x, y, z)) I(mm##multishift_epi64_epi8(x, y))                          \
    I(mm##dpbusd_epi32(x, y, z)) I(mm##dpbusds_epi32(x, y, z)) I(mm##dpwssd_epi32(x, y, z))        \
    I(mm##dpwssds_epi32(x, y, y)) I(mm##madd52lo_epu64(x, y, z)) I(mm##madd52hi_epu64(x, y, z))    \
    I(mm##bitshuffle_epi64_mask(x, y)) I(mm##conflict_epi32(x)) I(mm##conflict_epi64(x))           \
    I(mm##mask_compress_epi8(x, k, y)) I(mm##maskz_compress_epi64(k, y))                           \
    I(mm##mask_expand_epi16(x, k, y)) I(mm##srav_epi64(x, y)) I(mm##sllv_epi16(x, y))              \
    I(mm##cvtsepi16_epi8(x)) I(mm##cvtusepi64_epi32(x)) I(mm##maskz_cvtepi32_epi8(k, x))           \
    I(mm##maskz_cvtsepi64_epi16(k, x)) I(mm##gf2p8mul_epi8(x, y))                                  \
    I(mm##gf2p8affine_epi64_epi8(x, y, 0x35)) I(mm##gf2p8affineinv_epi64_epi8(x, y, 0x63))         \
    STORE(mm##mask_cvtsepi32_storeu_epi16(&stored, k, x))                                          \
    STORE(mm##mask_cvtepi64_storeu_epi8(&stored, k, x))                                            \
    STORE(mm##mask_i32scatter_epi32(&stored, k, x & 0x700000007, y, 4))                            \
    STORE(mm##mask_i64scatter_epi64(&stored, k, x & 7, y, 8))                                      \
  }
WIDE_INTEGERS(_mm_, __m128i)
WIDE_INTEGERS(_mm512_, __m512i)

#define WIDE_FLOATS(mm, p, Type, blocks, R)                                                        \
  static void wide##Type(void) {                                                                   \
    OPERANDS(Type, blocks)                                                                         \
    uint16_t k = (uint16_t)(ints[0].bytes[0] * 0x123);                                             \
    R(mm##min_##p(x, y)) R(mm##mask_max_##p(z, k, x, y)) R(mm##fmaddsub_##p(x, y, z))              \
    R(mm##fnmadd_##p(x, y, z)) R(mm##mask_sqrt_##p(z, k, x)) R(mm##roundscale_##p(x, 9))           \
    R(mm##mask_roundscale_##p(z, k, x, 2)) I(mm##mask_cmp_##p##_mask(k, x, y, _CMP_NLT_US))        \
    I(mm##cvt##p##_epi32(x)) I(mm##maskz_cvtt##p##_epi32(k, x)) I(mm##cvt##p##_epu32(x))           \
    I(mm##maskz_cvtt##p##_epu32(k, x)) R(mm##mask_compress_##p(z, k, x))                           \
  }
WIDE_FLOATS(_mm_, pd, __m128d, doubles, D)
WIDE_FLOATS(_mm512_, pd, __m512d, doubles, D)
WIDE_FLOATS(_mm512_, ps, __m512, floats, F)

static void widest(void) {
  OPERANDS(__m512i, ints)
  __m512 singles = _mm512_load_ps(&floats[0]);
  __m512d wide = _mm512_load_pd(&doubles[0]);
  __m128i count = _mm512_castsi512_si128(y & 127);
  uint64_t k = (uint64_t)z[1], other = (uint64_t)z[2];
  unsigned number;
  I(_mm512_shuffle_epi8(x, y)) I(_mm512_packus_epi32(x, y)) I(_mm512_madd_epi16(x, y))
  I(_mm512_maddubs_epi16(x, y)) I(_mm512_sad_epu8(x, y)) I(_mm512_mulhrs_epi16(x, y))
  I(_mm512_sra_epi64(x, count)) I(_mm512_slli_epi32(x, 3)) I(_mm512_permutexvar_epi64(x, y))
  I(_mm512_clmulepi64_epi128(x, y, 0x10)) I(_mm512_aesenc_epi128(x, y))
  I(_mm512_mask_i32gather_epi32(x, k, y & 0xf0000000f, &ints[2], 4))
  I(_mm512_i64gather_epi32(y & 15, &ints[2], 2)) I(_kadd_mask64(k, other))
  I(_ktestz_mask8_u8(k, other)) I(_ktestc_mask16_u8(k, other))
  I(_mm512_cvtpd_epi64(wide)) I(_mm512_cvttpd_epu64(wide)) F(_mm512_cvtpd_ps(wide))
  I(_mm_cvttps_epi64(_mm512_castps512_ps128(singles))) F(_mm_cvtepu64_ps(count))
  F(_mm512_cvtph_ps(_mm512_cvtps_ph(singles, 0))) F(_mm512_cvt_roundepu32_ps(x, 4))
  D(_mm512_div_round_pd(wide, wide + 1, 8)) D(_mm512_permutevar_pd(wide, x))
  I(is_near(_mm512_rsqrt14_ps(_mm512_set1_ps(9))[11], 1.0F / 3)) I(_rdrand32_step(&number))
}
#pragma clang attribute pop
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)

static void try_all(void) {
  integers_si128(), integers_si256();
  floats__m128(), floats__m128d(), floats__m256(), floats__m256d();
  first_lane_ss(), first_lane_sd(), odd_floats();
  gathers(), strings(), cryptography(), scalars();
  /* Many processors lack these, and then the output is shorter. */
  if (__builtin_cpu_supports("avx512bitalg")) {
    wide__m128i(), wide__m512i(), wide__m128d(), wide__m512d(), wide__m512(), widest();
  }
}

#else
#include <arm_acle.h>
#include <arm_neon.h>
#pragma clang attribute push(__attribute__((target("arch=armv8.6-a+aes+sha2+sha3"))), \
                             apply_to = function)

/* `q` is empty for 64 bits, `t` is such as `s16`, and `T` such as `int16x4`. */
#define ANY_WIDTH(q, t, T, Counts, bits)                                                           \
  OPERANDS(T##_t, ints)                                                                            \
  Counts##_t counts = (Counts##_t)y;                                                               \
  void *memory = &ints[0].bytes[0];                                                                \
  I(vqadd##q##_##t(x, y)) I(vqsub##q##_##t(x, y)) I(vshl##q##_##t(x, counts))                      \
  I(vrshl##q##_##t(x, counts)) I(vqshl##q##_##t(x, counts)) I(vqrshl##q##_##t(x, counts))          \
  I(vrshr##q##_n_##t(x, 3)) I(vrshr##q##_n_##t(x, bits)) I(vqshl##q##_n_##t(x, 2))                 \
  I(vsli##q##_n_##t(x, y, 3)) I(vsri##q##_n_##t(x, y, 3)) I(vsri##q##_n_##t(x, y, bits))           \
  I(vld1##q##_##t##_x3(memory)) I(vld2##q##_##t(memory)) I(vld3##q##_##t(memory))                  \
  I(vld4##q##_##t(memory)) I(vld3##q##_dup_##t(memory))                                            \
  T##x2_t two = {{x, y}};                                                                          \
  T##x3_t three = {{x, y, z}};                                                                     \
  T##x4_t four = {{x, y, z, ~x}};                                                                  \
  I(vld2##q##_lane_##t(memory, two, sizeof x * 8 / bits - 1))                                      \
  STORE(vst1##q##_##t##_x2((void *)&stored, two)) STORE(vst2##q##_##t((void *)&stored, two))       \
  STORE(vst3##q##_##t((void *)&stored, three)) STORE(vst4##q##_##t((void *)&stored, four))         \
  STORE(vst3##q##_lane_##t((void *)&stored, three, sizeof x * 8 / bits - 1))

#define UP_TO_32(q, t)                                                                             \
  I(vmin##q##_##t(x, y)) I(vmax##q##_##t(x, y)) I(vabd##q##_##t(x, y)) I(vhadd##q##_##t(x, y))     \
  I(vrhadd##q##_##t(x, y)) I(vhsub##q##_##t(x, y)) I(vpadd##q##_##t(x, y)) I(vpmin##q##_##t(x, y)) \
  I(vpmax##q##_##t(x, y)) I(vpaddl##q##_##t(x)) I(vaddv##q##_##t(x)) I(vaddlv##q##_##t(x))         \
  I(vminv##q##_##t(x)) I(vmaxv##q##_##t(x)) I(vcls##q##_##t(x)) I(vclz##q##_##t(x))

#define SIGNED(q, bits, Unsigned)                                                                  \
  I(vabs##q##_s##bits(x)) I(vqabs##q##_s##bits(x)) I(vqneg##q##_s##bits(x))                        \
  I(vqshlu##q##_n_s##bits(x, 2)) I(vuqadd##q##_s##bits(x, (Unsigned##_t)y))                        \
  I(vsqadd##q##_u##bits((Unsigned##_t)x, y))

#define FRACTIONS(q, t)                                                                            \
  I(vqdmulh##q##_##t(x, y)) I(vqrdmulh##q##_##t(x, y)) I(vqrdmlah##q##_##t(x, y, z))               \
  I(vqrdmlsh##q##_##t(x, y, z)) I(vqrdmulh##q##_lane##q##_##t(x, y, 1))

#define NARROWING(t)                                                                               \
  I(vqmovn_##t(x)) I(vrshrn_n_##t(x, 3)) I(vqshrn_n_##t(x, 3)) I(vqrshrn_n_##t(x, 1))              \
  I(vraddhn_##t(x, y)) I(vrsubhn_##t(x, y)) I(vaddhn_##t(x, y))
#define TO_UNSIGNED(t) I(vqmovun_##t(x)) I(vqshrun_n_##t(x, 3)) I(vqrshrun_n_##t(x, 8))
#define WIDENING(t) I(vmull_##t(x, y)) I(vabdl_##t(x, y)) I(vshll_n_##t(x, 3))

static void bytes(void) {
  { ANY_WIDTH(, s8, int8x8, int8x8, 8) UP_TO_32(, s8) SIGNED(, 8, uint8x8) WIDENING(s8) }
  { ANY_WIDTH(q, s8, int8x16, int8x16, 8) UP_TO_32(q, s8) SIGNED(q, 8, uint8x16) }
  { ANY_WIDTH(, u8, uint8x8, int8x8, 8) UP_TO_32(, u8) WIDENING(u8)
    I(vtbl1_u8(x, y)) I(vtbl3_u8(three, y)) I(vtbx2_u8(z, two, y)) I(vtbx4_u8(z, four, y))
    I(vmull_p8((poly8x8_t)x, (poly8x8_t)y)) I(vmul_p8((poly8x8_t)x, (poly8x8_t)y)) }
  { ANY_WIDTH(q, u8, uint8x16, int8x16, 8) UP_TO_32(q, u8)
    I(vqtbl1q_u8(x, y)) I(vqtbl3q_u8(three, y >> 2)) I(vqtbx4q_u8(z, four, y >> 1))
    I(vcntq_u8(x)) I(vrbitq_u8(x)) I(vextq_u8(x, y, 3)) I(vzipq_u8(x, y)) I(vbslq_u8(x, y, z))
    I(vdotq_u32((uint32x4_t)z, x, y)) I(vdotq_s32((int32x4_t)z, counts, (int8x16_t)x))
    I(vusdotq_s32((int32x4_t)z, x, counts)) }
}

static void halfwords(void) {
  { ANY_WIDTH(, s16, int16x4, int16x4, 16) UP_TO_32(, s16) FRACTIONS(, s16) WIDENING(s16)
    I(vqdmull_s16(x, y)) }
  { ANY_WIDTH(q, s16, int16x8, int16x8, 16) UP_TO_32(q, s16) SIGNED(q, 16, uint16x8)
    FRACTIONS(q, s16) NARROWING(s16) TO_UNSIGNED(s16) }
  { ANY_WIDTH(q, u16, uint16x8, int16x8, 16) UP_TO_32(q, u16) NARROWING(u16) }
}

static void words(void) {
  { ANY_WIDTH(, s32, int32x2, int32x2, 32) UP_TO_32(, s32) FRACTIONS(, s32) WIDENING(s32)
    I(vqdmull_s32(x, y)) }
  { ANY_WIDTH(, u32, uint32x2, int32x2, 32) UP_TO_32(, u32) WIDENING(u32) }
  { ANY_WIDTH(q, s32, int32x4, int32x4, 32) UP_TO_32(q, s32) SIGNED(q, 32, uint32x4)
    FRACTIONS(q, s32) NARROWING(s32) TO_UNSIGNED(s32) F(vcvtq_n_f32_s32(x, 7)) }
  { ANY_WIDTH(q, u32, uint32x4, int32x4, 32) UP_TO_32(q, u32) NARROWING(u32) I(vrecpeq_u32(x))
    I(vrsqrteq_u32(x)) F(vcvtq_n_f32_u32(x, 32)) }
}

static void doublewords(void) {
  { ANY_WIDTH(, s64, int64x1, int64x1, 64) SIGNED(, 64, uint64x1) }
  { ANY_WIDTH(q, s64, int64x2, int64x2, 64) SIGNED(q, 64, uint64x2) NARROWING(s64)
    TO_UNSIGNED(s64) }
  { ANY_WIDTH(q, u64, uint64x2, int64x2, 64) NARROWING(u64) I(vpaddq_u64(x, y)) I(vaddvq_u64(x)) }
}

#define FLOATS(q, bits, T, blocks, R)                                                              \
  OPERANDS(T##_t, blocks)                                                                          \
  R(vmin##q##_f##bits(x, y)) R(vmax##q##_f##bits(x, y)) R(vminnm##q##_f##bits(x, y))               \
  R(vmaxnm##q##_f##bits(x, y)) R(vpadd##q##_f##bits(x, y)) R(vpmin##q##_f##bits(x, y))             \
  R(vpmaxnm##q##_f##bits(x, y)) R(vaddv##q##_f##bits(x)) R(vmaxv##q##_f##bits(x))                  \
  R(vminnmv##q##_f##bits(x)) R(vabd##q##_f##bits(x, y)) R(vmulx##q##_f##bits(x, y))                \
  R(vrecpe##q##_f##bits(x)) R(vrecps##q##_f##bits(x, y)) R(vrsqrte##q##_f##bits(x))                \
  R(vrsqrts##q##_f##bits(x, y)) R(vfma##q##_f##bits(x, y, z)) R(vrnda##q##_f##bits(x))             \
  R(vrndn##q##_f##bits(x)) I(vcage##q##_f##bits(x, y)) I(vcalt##q##_f##bits(x, y))                 \
  CONVERT(q, s##bits##_f##bits) CONVERT(q, u##bits##_f##bits)
#define CONVERT(q, types)                                                                          \
  I(vcvt##q##_##types(x)) I(vcvtn##q##_##types(x)) I(vcvtm##q##_##types(x))                        \
  I(vcvtp##q##_##types(x)) I(vcvta##q##_##types(x)) I(vcvt##q##_n_##types(x, 5))

static void reals(void) {
  { FLOATS(, 32, float32x2, floats, F) I(vcvtns_s32_f32(x[0])) F(vabds_f32(x[0], y[0])) }
  { FLOATS(q, 32, float32x4, floats, F) I(vld3q_f32((float *)&floats[0]))
    F(vcvt_f32_f16(vcvt_f16_f32(x))) }
  { FLOATS(q, 64, float64x2, doubles, D) I(vcvtad_u64_f64(x[0])) I(vcaged_f64(x[0], y[0])) }
}

static void cryptography(void) {
  { OPERANDS(uint8x16_t, ints)
    I(vaeseq_u8(x, y)) I(vaesdq_u8(x, y)) I(vaesmcq_u8(x)) I(vaesimcq_u8(x))
    I(veor3q_u8(x, y, z)) I(vbcaxq_u8(x, y, z)) }
  { OPERANDS(uint32x4_t, ints)
    I(vsha1cq_u32(x, y[0], z)) I(vsha1pq_u32(x, y[0], z)) I(vsha1mq_u32(x, y[0], z))
    I(vsha1h_u32(x[0])) I(vsha1su0q_u32(x, y, z)) I(vsha1su1q_u32(x, y)) I(vsha256hq_u32(x, y, z))
    I(vsha256h2q_u32(x, y, z)) I(vsha256su0q_u32(x, y)) I(vsha256su1q_u32(x, y, z)) }
  { OPERANDS(uint64x2_t, ints) I(vrax1q_u64(x, y)) I(vxarq_u64(x, y, 11)) I(vmull_p64(x[0], y[0])) }
}

static void scalars(void) {
  OPERANDS(int64_t, ints)
  uint32_t crc = (uint32_t)z;
  I(__crc32b(crc, (uint8_t)x)) I(__crc32h(crc, (uint16_t)x)) I(__crc32w(crc, (uint32_t)x))
  I(__crc32d(crc, (uint64_t)x)) I(__crc32cb(crc, (uint8_t)x)) I(__crc32cd(crc, (uint64_t)x))
  I(__cls(crc)) I(__clsll((uint64_t)x)) I(vqaddh_s16((int16_t)x, (int16_t)y)) I(vqsubd_s64(x, y))
  I(vqmovnd_s64(x)) I(vqrshrnd_n_s64(x, 5)) I(vqdmulls_s32((int32_t)x, (int32_t)y))
  I(vqrshld_s64(x, y)) I(vqrdmulhs_s32((int32_t)x, (int32_t)y))
}

static void try_all(void) {
  bytes(), halfwords(), words(), doublewords();
  reals(), cryptography(), scalars();
}
#endif
#pragma clang attribute pop

int main(void) {
  for (int round = 0; round < ROUNDS; round++) {
    invent(round);
    cases = 0;
    try_all();
  }
  for (int index = 0; index < cases; index++) {
    printf("%d %s: %016llx\n", index, names[index], (unsigned long long)hashes[index]);
  }
  return 0;
}
