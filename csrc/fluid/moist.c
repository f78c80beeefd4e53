#include "fluid/moist.h"

static Status grid_of_air(const MoistAir *air, Grid *grid) {
  TRY(grid_of_field(air->theta_l, "theta_l", grid));
  TRY(grid_check_field(grid, air->total_water, "total_water"));
  TRY(grid_check_field(grid, air->cloud_water, "cloud_water"));
  return grid_check_profile(grid, air->exner, "exner");
}

Status fluid_condense(const MoistAir *air) {
  Grid grid;
  TRY(grid_of_air(air, &grid));
  TRY(grid_check_profile(&grid, air->pressure, "pressure"));
  TRY(tensor_begin_write(air->cloud_water));
  grid.device->moist->condense(&grid, air);
  return STATUS_OK;
}

Status fluid_add_buoyancy(const MoistAir *air, const Buoyancy *buoyancy) {
  Grid grid;
  TRY(grid_of_air(air, &grid));
  TRY(grid_check_field(&grid, buoyancy->w, "w"));
  TRY(grid_check_profile(&grid, buoyancy->theta, "theta"));
  TRY(grid_check_profile(&grid, buoyancy->vapour, "vapour"));
  TRY(tensor_begin_write(buoyancy->w));
  grid.device->moist->add_buoyancy(&grid, air, buoyancy);
  return STATUS_OK;
}
