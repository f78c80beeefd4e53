#include "fluid/lighting_cpu.h"

enum { CLEAR_LAYERS = 2 };

// Thicker cells look no different, and would strain float32.
static const float thickest = 1e4F;

// Each holds a value for every cell of the box.
typedef struct {
  float *transport;
  float *beam; // times the transport extinction: what the cell takes from it
  float *fluence, *earlier, *inverse_loss;
  float *conductance[AXES]; // to the cell before
} Volumes;

static Box box_around_cloud(const Grid *grid, const float *extinction) {
  int64_t low[AXES] = {grid->nx, grid->ny, grid->nz}, high[AXES] = {-1, -1, -1};
#pragma omp parallel for reduction(min : low) reduction(max : high) if (plane_cells(grid) * grid->nz > PARALLEL_GRAIN)
  for (int64_t z = 0; z < grid->nz; z++)
    for (int64_t y = 0; y < grid->ny; y++) {
      const float *row = extinction + (z * grid->ny + y) * grid->nx;
      int cloudy = 0;
#pragma omp simd reduction(| : cloudy)
      for (int64_t x = 0; x < grid->nx; x++) cloudy |= row[x] > 0;
      if (!cloudy) continue;
      int64_t first[AXES] = {0, y, z}, last[AXES] = {grid->nx - 1, y, z};
      while (!(row[first[AXIS_X]] > 0)) first[AXIS_X]++;
      while (!(row[last[AXIS_X]] > 0)) last[AXIS_X]--;
      for (int axis = 0; axis < AXES; axis++) {
        low[axis] = MIN(low[axis], first[axis]);
        high[axis] = MAX(high[axis], last[axis]);
      }
    }
  Box box = {.count = high[AXIS_X] >= 0};
  for (int axis = 0; box.count && axis < AXES; axis++) {
    box.corner[axis] = low[axis] - CLEAR_LAYERS;
    box.size[axis] = high[axis] - low[axis] + 1 + 2L * CLEAR_LAYERS;
    box.stride[axis] = box.count;
    box.count *= box.size[axis];
  }
  return box;
}

static void copy_transport(const Grid *grid, const float *extinction, const Box *box, float *transport) {
#pragma omp for
  for (int64_t z = CLEAR_LAYERS; z < box->size[AXIS_Z] - CLEAR_LAYERS; z++)
    for (int64_t y = CLEAR_LAYERS; y < box->size[AXIS_Y] - CLEAR_LAYERS; y++) {
      const int64_t row =
          ((z + box->corner[AXIS_Z]) * grid->ny + y + box->corner[AXIS_Y]) * grid->nx + box->corner[AXIS_X];
      float *out = transport + z * box->stride[AXIS_Z] + y * box->stride[AXIS_Y];
#pragma omp simd
      for (int64_t x = CLEAR_LAYERS; x < box->size[AXIS_X] - CLEAR_LAYERS; x++) {
        const float value = extinction[row + x];
        out[x] = value > 0 ? (1 - ASYMMETRY) * MIN(value, thickest) : 0;
      }
    }
}

// Carries the beam from slice to slice along the axis nearest to it. `shade` starts at 0, and gets the share of the
// beam that is lost by the time it leaves each cell.
static void sweep_beam(const Box *box, Vector to_sun, const Volumes *volumes, float *shade) {
  const float towards[AXES] = {to_sun.x, to_sun.y, to_sun.z};
  int along = AXIS_Z;
  for (int axis = 0; axis < AXIS_Z; axis++)
    if (fabsf(towards[axis]) > fabsf(towards[along])) along = axis;
  const int inner = along == AXIS_X ? AXIS_Y : AXIS_X, outer = along == AXIS_Z ? AXIS_Y : AXIS_Z;
  const float path = 1 / fabsf(towards[along]);
  const float inner_share = fabsf(towards[inner]) * path, outer_share = fabsf(towards[outer]) * path;
  int64_t sunwards[AXES];
  for (int axis = 0; axis < AXES; axis++) sunwards[axis] = towards[axis] > 0 ? box->stride[axis] : -box->stride[axis];

  for (int64_t slice = 1; slice < box->size[along] - 1; slice++) {
    const int64_t first = (towards[along] > 0 ? box->size[along] - 1 - slice : slice) * box->stride[along];
#pragma omp for
    for (int64_t row = 1; row < box->size[outer] - 1; row++) {
      const int64_t step = box->stride[inner], start = first + row * box->stride[outer], end = box->size[inner] - 1;
#pragma omp simd
      for (int64_t column = 1; column < end; column++) {
        const int64_t at = start + column * step;
        const float *near = shade + at + sunwards[along], *far = near + sunwards[outer];
        const float near_shade = near[0] + inner_share * (near[sunwards[inner]] - near[0]);
        const float far_shade = far[0] + inner_share * (far[sunwards[inner]] - far[0]);
        const float entering = 1 - (near_shade + outer_share * (far_shade - near_shade));
        const float depth = volumes->transport[at] * path, through = exp_float(-depth);
        volumes->beam[at] = volumes->transport[at] * entering * mean_beam(depth, through);
        shade[at] = 1 - entering * through;
      }
    }
  }
}

// The outermost cells hold no light, and draw it as the open sky would.
static void prepare_diffusion(const Box *box, float reach, const Volumes *volumes) {
  const float *transport = volumes->transport, open_sky = 0.5F;
  const int64_t pitch = box->stride[AXIS_Y], area = box->stride[AXIS_Z];
#pragma omp for
  for (int64_t z = 1; z < box->size[AXIS_Z]; z++)
    for (int64_t y = 1; y < box->size[AXIS_Y]; y++) {
      const int64_t row = z * area + y * pitch, place[AXES] = {0, y, z};
      for (int axis = 0; axis < AXES; axis++) {
        const bool outermost = place[axis] == 1 || place[axis] == box->size[axis] - 1;
        const int64_t before = box->stride[axis];
        float *out = volumes->conductance[axis];
#pragma omp simd
        for (int64_t i = row + 1; i < row + pitch; i++) {
          const float inside = conductance(transport[i], transport[i - before], reach);
          out[i] = outermost ? open_sky : inside;
        }
      }
      volumes->conductance[AXIS_X][row + 1] = volumes->conductance[AXIS_X][row + pitch - 1] = open_sky;
    }
  const float *across = volumes->conductance[AXIS_X], *deep = volumes->conductance[AXIS_Y];
  const float *upward = volumes->conductance[AXIS_Z];
#pragma omp for
  for (int64_t z = 1; z < box->size[AXIS_Z] - 1; z++)
    for (int64_t row = z * area + pitch; row < (z + 1) * area - pitch; row += pitch) {
#pragma omp simd
      for (int64_t i = row + 1; i < row + pitch - 1; i++)
        volumes->inverse_loss[i] = 1 / (across[i] + across[i + 1] + deep[i] + deep[i + pitch] + upward[i] +
                                        upward[i + area] + leak(transport[i], reach));
    }
}

// Jacobi's iteration with Chebyshev's acceleration, which needs a count of sweeps that grows only with the box's side.
static void diffuse(const Box *box, const Volumes *volumes) {
  double radius = 0;
  for (int axis = 0; axis < AXES; axis++) radius += cos(M_PI / (double)box->size[axis]) / AXES;
  const int sweeps = 2 * (int)ceil(2 / sqrt(1 - radius * radius));
  const int64_t pitch = box->stride[AXIS_Y], area = box->stride[AXIS_Z];
  const float *across = volumes->conductance[AXIS_X], *deep = volumes->conductance[AXIS_Y];
  const float *upward = volumes->conductance[AXIS_Z], *source = volumes->beam, *inverse_loss = volumes->inverse_loss;
  float weight = 1;
  for (int sweep = 0; sweep < sweeps; sweep++) {
    const float *now = sweep % 2 ? volumes->earlier : volumes->fluence;
    float *next = sweep % 2 ? volumes->fluence : volumes->earlier;
#pragma omp for
    for (int64_t z = 1; z < box->size[AXIS_Z] - 1; z++) {
#pragma omp simd
      for (int64_t i = z * area + pitch; i < (z + 1) * area - pitch; i++) {
        const float gained = source[i] + across[i] * now[i - 1] + across[i + 1] * now[i + 1] +
                             deep[i] * now[i - pitch] + deep[i + pitch] * now[i + pitch] + upward[i] * now[i - area] +
                             upward[i + area] * now[i + area];
        next[i] += weight * (gained * inverse_loss[i] - next[i]);
      }
    }
    weight = (float)(1 / (1 - radius * radius * (sweep == 0 ? 0.5 : 0.25 * weight)));
  }
}

// Light from the surroundings comes from the sky or the ground, by how much cloud lies above and below a cell.
static void pack_voxels(const Box *box, const Volumes *volumes, Four *voxels) {
  const int64_t pitch = box->stride[AXIS_Y], area = box->stride[AXIS_Z];
#pragma omp for
  for (int64_t row = 0; row < area; row += pitch) {
    float column[LONGEST_SIDE + 2 * CLEAR_LAYERS], below[LONGEST_SIDE + 2 * CLEAR_LAYERS];
    for (int64_t x = 0; x < pitch; x++) column[x] = below[x] = 0;
    for (int64_t at = row; at < box->count; at += area)
      for (int64_t x = 0; x < pitch; x++) column[x] += volumes->transport[at + x];
    for (int64_t at = row; at < box->count; at += area) {
      float *out = (float *)(voxels + at);
#pragma omp simd
      for (int64_t x = 0; x < pitch; x++) {
        const float transport = volumes->transport[at + x], under = below[x] + transport / 2;
        const float sky_share = 0.5F + 0.5F * (diffuse_transmittance(column[x] - under) - diffuse_transmittance(under));
        out[4 * x + TRANSPORT] = transport;
        out[4 * x + BEAM] = volumes->beam[at + x];
        out[4 * x + FLUENCE] = transport * volumes->fluence[at + x];
        out[4 * x + SKY_SHARE] = transport * sky_share;
        below[x] += transport;
      }
    }
  }
}

Status light_cloud(const Grid *grid, const float *extinction, const Light *light, Box *box, Tensor *voxels) {
  *box = box_around_cloud(grid, extinction);
  if (box->count == 0) return STATUS_OK;
  const int64_t count = round_up_to(box->count, LANES), parts = sizeof(Volumes) / sizeof(float *);
  TEMPORARY(room);
  TRY(tensor_create(&room, grid->device, FLOAT32, SIZES(parts, count)));
  TRY(tensor_create(voxels, grid->device, FLOAT32, SIZES(box->count, 4)));
  float *part = room.data;
  const Volumes volumes = {part,
                           part + count,
                           part + 2 * count,
                           part + 3 * count,
                           part + 4 * count,
                           {part + 5 * count, part + 6 * count, part + 7 * count}};
#pragma omp parallel if (count > PARALLEL_GRAIN)
  {
#pragma omp for
    for (int64_t i = 0; i < parts; i++) memset(part + i * count, 0, count * sizeof *part);
    copy_transport(grid, extinction, box, volumes.transport);
    // The diffusion's first sweep has a weight of 1, so it overwrites what the beam's leaves in `earlier`.
    sweep_beam(box, light->to_sun, &volumes, volumes.earlier);
    prepare_diffusion(box, light->reach, &volumes);
    diffuse(box, &volumes);
    pack_voxels(box, &volumes, voxels->data);
  }
  return STATUS_OK;
}
