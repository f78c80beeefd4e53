// Advection at one point. The including file defines `Real` and its helpers for its device, as lanes_cpu.h does.
#pragma once

#include "fluid/advect.h"

// Beyond this a float no longer resolves a path's end within a cell.
#define LONGEST_PATH 1e6F

typedef struct {
  Real along[AXES];
} Offset;

// The eight values around a point, as [z][y][x], with 0 for the near side and 1 for the far one.
typedef struct {
  Real corner[2][2][2];
  Real share[AXES]; // of the far side
} Surroundings;

// One component of the velocity, times `scale`, at a point that is staggered along `place`, or CENTRED. `own` points at
// the component's value in the point's cell.
INLINE Real component_at(const float *own, const int64_t *stride, int axis, int place, float scale) {
  if (axis == place) return load(own) * scale;
  const Real through_cell = load(own) + load(own + stride[axis]);
  if (place == CENTRED) return through_cell * (0.5F * scale);
  const float *before = own - stride[place];
  return (through_cell + (load(before) + load(before + stride[axis]))) * (0.25F * scale);
}

// A NaN becomes `low`.
INLINE Real confined(Real value, Real low, Real high) {
  return least(most(value, low), high);
}

// Keeps a path from level `level` between the walls.
INLINE Real rise_within_walls(Real rise, int64_t level, int64_t levels, int place) {
  return confined(rise, splat((float)-level), splat((float)(levels - level - (place == AXIS_Z ? 0 : 1))));
}

INLINE Real mix(Real near, Real far, Real share) {
  return near + share * (far - near);
}

INLINE Real interpolate_level(const Surroundings *around, int z) {
  const Real(*level)[2] = around->corner[z];
  return mix(mix(level[0][0], level[0][1], around->share[AXIS_X]), mix(level[1][0], level[1][1], around->share[AXIS_X]),
             around->share[AXIS_Y]);
}

INLINE Real interpolate(const Surroundings *around) {
  return mix(interpolate_level(around, 0), interpolate_level(around, 1), around->share[AXIS_Z]);
}

// How far a carried value may fall and rise before it leaves the range around its departure point. The two are
// rounded towards 0 and share one float, so they can wait in the field's own memory for the correction.
INLINE Real leeway_of(Real carried, const Surroundings *departure) {
  Real low = departure->corner[0][0][0], high = low;
#pragma GCC unroll 7
  for (int corner = 1; corner < 8; corner++) {
    const Real value = departure->corner[corner >> 2][corner >> 1 & 1][corner & 1];
    low = least(low, value);
    high = most(high, value);
  }
  return join_halves(low - carried, high - carried);
}

// MacCormack's correction (Selle et al. 2008): half the error of a step there and back, limited so that it makes no
// new extreme.
INLINE Real corrected(Real original, Real carried, Real returned, Real leeway, float strength) {
  return carried + confined((original - returned) * (0.5F * strength), first_half(leeway), second_half(leeway));
}
