#pragma once

#include "core/status.h"

#include <stdint.h>

// The seconds by which clocks were ahead of UTC at a Unix time, in the zone that a file of the tz database describes.
Status time_zone_offset(const char *path, int64_t time, int64_t *offset);
