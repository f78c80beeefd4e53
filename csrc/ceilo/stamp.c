#include "ceilo/stamp.h"

#include <time.h>

enum { LONGEST_STAMP = 56, EARLIEST_UNIX_STAMP = 100000000 };

static const Stamp no_stamp = {CLOCK_NONE, NAN};

// YYYY-MM-DD with any usual mark, or DD.MM.YYYY. With slashes, a leading day could as well be a month.
static bool take_date(Text *text, double *seconds) {
  Text rest = *text;
  int64_t year = text_take_number(&rest, 4, 4), month = -1, day = -1;
  if (year >= 0 && text_take(&rest, "-/.")) {
    month = text_take_number(&rest, 1, 2);
    if (text_take(&rest, "-/.")) day = text_take_number(&rest, 1, 2);
  } else {
    rest = *text;
    day = text_take_number(&rest, 1, 2);
    if (text_take(&rest, ".")) month = text_take_number(&rest, 1, 2);
    year = text_take(&rest, ".") ? text_take_number(&rest, 4, 4) : -1;
  }
  if (year < 0 || month < 0 || day < 0) return false;
  struct tm date = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
  *seconds = (double)timegm(&date);
  if (date.tm_mon != month - 1 || date.tm_mday != day) *seconds = NAN;
  *text = rest;
  return true;
}

static double take_fraction(Text *text) {
  double fraction = 0, place = 1;
  if (text_take(text, "."))
    for (int64_t digit; (digit = text_take_number(text, 1, 1)) >= 0;) fraction += (double)digit * (place /= 10);
  return fraction;
}

static bool take_time(Text *text, double *seconds) {
  int64_t hour = text_take_number(text, 1, 2);
  const int64_t minute = text_take(text, ":") ? text_take_number(text, 2, 2) : -1;
  const int64_t second = text_take(text, ":") ? text_take_number(text, 2, 2) : -1;
  if (hour < 0 || minute < 0 || second < 0) return false;
  const double fraction = take_fraction(text);
  if (text_take_word(text, "AM") || text_take_word(text, "am")) hour %= 12;
  if (text_take_word(text, "PM") || text_take_word(text, "pm")) hour = hour % 12 + 12;
  const int64_t whole = 3600 * hour + 60 * minute + second;
  *seconds += (minute > 59 || second > 60 || whole > 86400 ? NAN : (double)whole) + fraction;
  return true;
}

static bool take_zone(Text *text, double *seconds) {
  if (text_take(text, "Z") || text_take_word(text, "UTC")) return true;
  Text rest = *text;
  text_take(&rest, " ");
  const int sign = text_take(&rest, "+") ? 1 : text_take(&rest, "-") ? -1 : 0;
  const int64_t hours = text_take_number(&rest, 2, 2);
  text_take(&rest, ":");
  const int64_t minutes = text_take_number(&rest, 2, 2);
  if (sign == 0 || hours < 0 || minutes < 0) return false;
  *seconds -= (double)(sign * (3600 * hours + 60 * minutes));
  *text = rest;
  return true;
}

// A stamp that is well formed but impossible, such as 30 February, has NaN seconds.
static Stamp take_date_and_time(Text *text) {
  Text rest = *text;
  double seconds = 0;
  if (!take_date(&rest, &seconds)) return no_stamp;
  while (text_take(&rest, " \tT_,")) continue;
  if (!take_time(&rest, &seconds)) return no_stamp;
  const bool zoned = take_zone(&rest, &seconds);
  *text = rest;
  return (Stamp){zoned ? CLOCK_UTC : CLOCK_LOGGER, seconds};
}

Stamp stamp_cut_leading(Text *line) {
  Text rest = *line;
  text_take(&rest, "-[");
  const Stamp stamp = take_date_and_time(&rest);
  if (stamp.clock == CLOCK_NONE) return stamp;
  while (text_take(&rest, "],;")) continue;
  *line = text_trimmed(rest);
  return stamp;
}

// Bare numbers and times are stamps only where nothing else is on the line.
static Stamp whole_line_stamp(Text line) {
  Stamp stamp = {CLOCK_TIME_OF_DAY, 0};
  if (text_take(&line, "=")) {
    line = text_trimmed(line);
    if (!take_time(&line, &stamp.seconds)) return no_stamp;
  } else {
    text_take(&line, "-");
    const int64_t whole = text_take_number(&line, 9, 10);
    if (whole < EARLIEST_UNIX_STAMP) return no_stamp;
    stamp = (Stamp){CLOCK_UTC, (double)whole + take_fraction(&line)};
  }
  return text_is_filler(line) ? stamp : no_stamp;
}

// The stamp may follow a checksum or a cut-off profile directly, with no line end between.
Stamp stamp_cut_trailing(Text *line) {
  const Text tail = text_tail(*line, LONGEST_STAMP);
  Stamp stamp = whole_line_stamp(*line);
  if (stamp.clock != CLOCK_NONE) line->end = line->begin;
  if (stamp.clock != CLOCK_NONE || !memchr(tail.begin, ':', text_length(tail))) return stamp;
  for (const char *at = tail.begin; at < tail.end; at++) {
    Text rest = {at, tail.end};
    stamp = take_date_and_time(&rest);
    if (stamp.clock == CLOCK_NONE || !text_is_filler(rest)) continue;
    *line = text_trimmed((Text){line->begin, at});
    // "-File created: ..." is no message's time.
    return text_length(*line) > 0 && line->end[-1] == ':' ? no_stamp : stamp;
  }
  return no_stamp;
}
