#include "core/transpose_cpu.h"

#include "core/lanes_cpu.h"

// The first or second halves of two registers, lane by lane in turn.
INLINE Floats interleave(Floats a, Floats b, bool second) {
#if defined(__AVX512F__)
  const Integers first = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  return _mm512_permutex2var_ps(a, (__m512i)(first + (second ? 8 : 0)), b);
#elif defined(__AVX2__)
  const Floats low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
  return second ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
#else
  return second ? (Floats){a[2], b[2], a[3], b[3]} : (Floats){a[0], b[0], a[1], b[1]};
#endif
}

INLINE void transpose_square(int64_t rows, int64_t columns, const float *from, int64_t from_pitch, float *to,
                             int64_t to_pitch) {
  Floats lines[LANES], mixed[LANES];
  UNROLLED for (int i = 0; i < LANES; i++) lines[i] = load_up_to(from + MIN(i, rows - 1) * from_pitch, columns);
  UNROLLED for (int round = 0; round < __builtin_ctz(LANES); round++) {
    UNROLLED for (int i = 0; i < LANES; i++) mixed[i] = interleave(lines[i / 2], lines[(i + LANES) / 2], i % 2);
    UNROLLED for (int i = 0; i < LANES; i++) lines[i] = mixed[i];
  }
  UNROLLED for (int i = 0; i < LANES; i++) if (i < columns) store_up_to(to + i * to_pitch, rows, lines[i]);
}

void transpose_words(int64_t rows, int64_t columns, const void *source, int64_t source_pitch, void *target,
                     int64_t target_pitch) {
  for (int64_t top = 0; top < rows; top += LANES) {
    for (int64_t left = 0; left < columns; left += LANES) {
      const float *from = (const float *)source + top * source_pitch + left;
      float *to = (float *)target + left * target_pitch + top;
      if (top + LANES <= rows && left + LANES <= columns)
        transpose_square(LANES, LANES, from, source_pitch, to, target_pitch);
      else
        transpose_square(rows - top, columns - left, from, source_pitch, to, target_pitch);
    }
  }
}
