// Finds the messages and their time stamps in a logger's bytes, which may come in pieces of any size. Damage costs only
// the message that it touches, since every header starts afresh.
#pragma once

#include "ceilo/message.h"
#include "core/status.h"

enum { LONGEST_LINE = 64 << 10 };

typedef Status MessageVisitor(void *context, const Message *message);

// Starts zeroed, but for `visit` and `context`.
typedef struct {
  MessageVisitor *visit; // is given each whole message
  void *context;
  int64_t outcomes[MESSAGE_UNFINISHED]; // how many messages had each
  int64_t headers;

  bool in_message, loss_counted;
  Stamp waiting; // serves one message only
  Message message;
  int64_t carried;
  char carry[LONGEST_LINE]; // a line that the last piece left unfinished
} LogDecoder;

Status log_decoder_feed(LogDecoder *decoder, Text piece);
Status log_decoder_finish(LogDecoder *decoder);
