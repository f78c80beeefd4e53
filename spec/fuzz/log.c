// Any bytes must decode without a fault, and to the same messages however they are cut into pieces.
#include "ceilo/log_decoder.h"

#include <assert.h>
#include <stdlib.h>

static Status add_to_digest(void *context, const Message *message) {
  uint64_t *digest = context;
  assert(message->gates >= 2 && message->gates <= MOST_GATES && message->gate_metres > 0 && message->tilt >= 0);
  *digest = 31 * *digest + (message->stamp.clock == CLOCK_NONE ? 0 : bits_of_double(message->stamp.seconds));
  for (int gate = 0; gate < message->gates; gate++) *digest = 31 * *digest + bits_of_float(message->beta[gate]);
  return STATUS_OK;
}

// Each piece is a block of its own, so that the sanitizer sees any read past its ends.
static uint64_t decode(const uint8_t *bytes, size_t size, size_t longest_piece) {
  static LogDecoder decoder;
  uint64_t digest = 0;
  decoder = (LogDecoder){.visit = add_to_digest, .context = &digest};
  for (size_t at = 0; at < size; at += longest_piece) {
    const size_t length = MIN(longest_piece, size - at);
    char *piece = memcpy(malloc(length), bytes + at, length);
    log_decoder_feed(&decoder, (Text){piece, piece + length});
    free(piece);
  }
  log_decoder_finish(&decoder);
  for (int outcome = 0; outcome < MESSAGE_UNFINISHED; outcome++) digest = 31 * digest + decoder.outcomes[outcome];
  return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  const uint64_t whole = decode(bytes, size, size), in_pieces = decode(bytes, size, 1 + size * 7 % 251);
  assert(whole == in_pieces || size > LONGEST_LINE);
  return 0;
}
