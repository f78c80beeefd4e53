#include "io/time_zone.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// The C library takes its zone only from the environment.
Status time_zone_offset(const char *path, int64_t time, int64_t *offset) {
  const char *own = getenv("TZ");
  char *saved = own ? strdup(own) : NULL;
  struct tm local;
  bool found = (saved || !own) && setenv("TZ", path, true) == 0;
  if (found) {
    tzset();
    found = localtime_r(&(time_t){time}, &local) != NULL;
    if (saved)
      setenv("TZ", saved, true);
    else
      unsetenv("TZ");
    tzset();
  }
  free(saved);
  if (!found) return FAIL(STATUS_OUTSIDE, "cannot find the time in the zone %s", path);
  *offset = local.tm_gmtoff;
  return STATUS_OK;
}
