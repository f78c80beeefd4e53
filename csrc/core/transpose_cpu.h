#pragma once

#include "core/cpu.h"

#define transpose_words FOR_ISA(transpose_words)

// Copies rows x columns of any 32-bit type to columns x rows. The pitches are in elements.
void transpose_words(int64_t rows, int64_t columns, const void *source, int64_t source_pitch, void *target,
                     int64_t target_pitch);
