// Direct convolution by oneDNN, in float32, or in bfloat16 where the processor has it.
#pragma once

#include "nn/conv.h"

// `done` is false, and nothing is written, when oneDNN has no kernel for the case on this processor.
Status onednn_conv(const Conv *conv, bool *done);

bool onednn_has_bfloat16_instructions(void);
bool onednn_has_matrix_tiles(void);
const char *onednn_version(void);
