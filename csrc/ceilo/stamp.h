// The time stamps that loggers put around ceilometer messages, which carry no time themselves.
#pragma once

#include "ceilo/text.h"

typedef enum {
  CLOCK_NONE,
  CLOCK_UTC,         // Unix seconds, or a date and time with its zone
  CLOCK_LOGGER,      // a date and time in a zone that the log does not name
  CLOCK_TIME_OF_DAY, // the same without a date
} Clock;

typedef struct {
  Clock clock;
  double seconds; // since 1970 on that clock, or since midnight
} Stamp;

// Each cuts a stamp from one end of a line, if it has one there.
Stamp stamp_cut_leading(Text *line);
Stamp stamp_cut_trailing(Text *line);
