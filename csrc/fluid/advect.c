#include "fluid/advect.h"

Status fluid_advect(const Advection *advection, Tensor *gains) {
  Grid grid;
  TRY(grid_of_velocity(&advection->velocity, &grid));
  REQUIRE(advection->scalar_scheme != SCHEME_NONE, "scalars need a scheme, linear or maccormack");
  for (int i = 0; i < advection->scalar_count; i++) {
    TRY(grid_check_field(&grid, advection->scalars[i], "a scalar"));
    TRY(tensor_begin_write(advection->scalars[i]));
  }
  if (advection->velocity_scheme != SCHEME_NONE) TRY(velocity_begin_write(&advection->velocity));
  TRY(tensor_create(gains, grid.device, FLOAT64, SIZES(advection->scalar_count, grid.scenes)));
  return grid.device->advect->advect(&grid, advection, gains);
}
