// The checksum and the hexadecimal numbers of ceilometer messages.
#pragma once

#include "ceilo/text.h"

// Continues a CRC-16 with the polynomial 0x1021, not reflected.
uint16_t crc_continue(uint16_t crc, Text text);

// Reads `count` two's complement numbers of `width` digits, 4 or 5, and multiplies them by `unit`. Gives false if a
// character is no hexadecimal digit.
bool hex_decode(const char *digits, int64_t count, int width, float unit, float *out);
