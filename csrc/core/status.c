#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[2048];

void status_describe(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
}

const char *status_message(void) {
  return message;
}
