#include "ceilo/message_codes.h"

enum { CRC_STRIDE = 16, BATCH = 256, WIDEST = 5 };

// What a byte adds to the checksum once so many others have followed it.
static uint16_t crc_shares[CRC_STRIDE][256];

__attribute__((constructor)) static void fill_crc_shares(void) {
  for (int byte = 0; byte < 256; byte++) {
    unsigned crc = byte << 8;
    for (int later = 0; later < CRC_STRIDE; later++) {
      for (int bit = 0; bit < 8; bit++) crc = (crc << 1 ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xFFFF;
      crc_shares[later][byte] = (uint16_t)crc;
    }
  }
}

uint16_t crc_continue(uint16_t crc, Text text) {
  const uint8_t *at = (const uint8_t *)text.begin, *end = (const uint8_t *)text.end;
  for (; end - at >= CRC_STRIDE; at += CRC_STRIDE) {
    unsigned rest = 0;
    for (int i = 2; i < CRC_STRIDE; i++) rest ^= crc_shares[CRC_STRIDE - 1 - i][at[i]];
    crc = rest ^ crc_shares[CRC_STRIDE - 1][at[0] ^ crc >> 8] ^ crc_shares[CRC_STRIDE - 2][at[1] ^ (crc & 255)];
  }
  for (; at < end; at++) crc = (uint16_t)(crc << 8 ^ crc_shares[0][*at ^ crc >> 8]);
  return crc;
}

// All but the third loop vectorise. That one picks the pairs of digits that start where a number needs them.
static bool decode_batch(const uint8_t *digits, int64_t count, int width, float unit, float *out) {
  uint8_t nibbles[BATCH * WIDEST + 1], pairs[BATCH * WIDEST], faults = 0;
  uint32_t words[BATCH];
  const int64_t length = count * width;
  for (int64_t i = 0; i < length; i++) {
    const uint8_t digit = digits[i] - '0', letter = (digits[i] | 32) - 'a';
    faults |= digit > 9 && letter > 5;
    nibbles[i] = digit > 9 ? letter + 10 : digit;
  }
  nibbles[length] = 0;
  for (int64_t i = 0; i < length; i++) pairs[i] = (uint8_t)(nibbles[i] << 4 | nibbles[i + 1]);
  // NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): every pair below `length` is set
  for (int64_t i = 0, at = 0; i < count; i++, at += width)
    words[i] = (uint32_t)pairs[at] << 24 | (uint32_t)pairs[at + 2] << 16 | (uint32_t)pairs[at + width - 1] << 8;
  // NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)
  for (int64_t i = 0; i < count; i++) out[i] = (float)((int32_t)words[i] >> (32 - 4 * width)) * unit;
  return !faults;
}

bool hex_decode(const char *digits, int64_t count, int width, float unit, float *out) {
  for (int64_t done = 0; done < count; done += BATCH)
    if (!decode_batch((const uint8_t *)digits + done * width, MIN(BATCH, count - done), width, unit, out + done))
      return false;
  return true;
}
