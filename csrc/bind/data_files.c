// Open HDF5 and netCDF files. Values cross as a tensor and a kind; nephos.stored_value turns them into Lua's own.
#include "bind/bind.h"
#include "io/byte_stream.h"
#include "io/hdf5_file.h"
#include "io/netcdf_file.h"
#include "io/time_zone.h"
#include "io/units.h"
#include "io/unpack.h"

#include <limits.h>

#define HDF5_TYPE "nephos.Hdf5File"
#define NETCDF_TYPE "nephos.NetcdfFile"

static const char *const kind_names[] = {"numbers", "string", "strings", "other", NULL};

typedef struct {
  bool open;
  Hdf5File hdf5;
  NetcdfFile netcdf;
} File;

static File *push_file(lua_State *L, const char *type) {
  File *file = lua_newuserdatauv(L, sizeof *file, 0);
  file->open = false;
  luaL_setmetatable(L, type);
  return file;
}

static File *check_open(lua_State *L, const char *type) {
  File *file = luaL_checkudata(L, 1, type);
  if (!file->open) raise_error(L, "this file is closed");
  return file;
}

static int finish_true(lua_State *L, Status status) {
  lua_pushboolean(L, true);
  return finish(L, status, 1);
}

// A file may claim any size, so running out of memory for its values is the file's failure.
static int finish_value(lua_State *L, Status status, ValueKind kind) {
  lua_pushstring(L, kind_names[kind]);
  return finish(L, status == STATUS_NO_MEMORY ? STATUS_OUTSIDE : status, 2);
}

static void append_name(void *context, const char *name, const char *kind) {
  lua_State *L = context;
  lua_createtable(L, 0, 2);
  lua_pushstring(L, name);
  lua_setfield(L, -2, "name");
  lua_pushstring(L, kind);
  lua_setfield(L, -2, "kind");
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

static ValueKind check_kind(lua_State *L, int index) {
  return (ValueKind)check_choice(L, index, "a kind", kind_names);
}

static int open_hdf5(lua_State *L) {
  const char *path = check_text(L, 1, "a path");
  const bool creating = lua_toboolean(L, 2);
  File *file = push_file(L, HDF5_TYPE);
  const Status status = hdf5_open(path, creating, &file->hdf5);
  file->open = status == STATUS_OK;
  return finish(L, status, 1);
}

static int close_hdf5(lua_State *L) {
  File *file = luaL_checkudata(L, 1, HDF5_TYPE);
  const bool was_open = file->open;
  file->open = false;
  return finish_true(L, was_open ? hdf5_close(file->hdf5) : STATUS_OK);
}

static Hdf5Place check_place(lua_State *L) {
  return (Hdf5Place){check_open(L, HDF5_TYPE)->hdf5, check_text(L, 2, "a name"), optional_text(L, 3, "a name")};
}

static int list_hdf5(lua_State *L) {
  const Hdf5Place place = check_place(L);
  lua_newtable(L);
  return finish(L, hdf5_list(place.file, place.path, append_name, L), 1);
}

static int read_hdf5(lua_State *L) {
  const Hdf5Place place = check_place(L);
  const bool whole = lua_isnoneornil(L, 4);
  const int64_t first = whole ? 0 : check_integer(L, 4, "first") - 1, count = whole ? -1 : check_integer(L, 5, "count");
  ValueKind kind = VALUE_OTHER;
  const Status status = hdf5_read(place, first, count, push_tensor(L), &kind);
  return finish_value(L, status, kind);
}

static int write_hdf5(lua_State *L) {
  return finish_true(L, hdf5_write(check_place(L), check_host_tensor(L, 4), check_kind(L, 5)));
}

static Hdf5Place check_dataset(lua_State *L) {
  return (Hdf5Place){check_open(L, HDF5_TYPE)->hdf5, check_text(L, 2, "a name"), NULL};
}

static int write_rows(lua_State *L) {
  const int64_t first = check_integer(L, 4, "first") - 1, total = check_integer(L, 5, "the total");
  return finish_true(L, hdf5_write_rows(check_dataset(L), check_host_tensor(L, 3), first, total));
}

static int write_chunk(lua_State *L) {
  Hdf5Layout layout = {.dtype = check_dtype(L, 3)};
  layout.rank = check_shape(L, 4, layout.size);
  const int64_t entry = check_integer(L, 5, "the entry") - 1;
  size_t count = 0;
  const char *bytes = luaL_checklstring(L, 6, &count);
  int64_t address = 0;
  const Status status = hdf5_write_chunk(check_dataset(L), &layout, entry, bytes, count, &address);
  lua_pushinteger(L, address);
  return finish(L, status, 1);
}

static int create_group(lua_State *L) {
  const Hdf5Place place = check_place(L);
  return finish_true(L, hdf5_create_group(place.file, place.path));
}

static int push_netcdf(lua_State *L, NetcdfMode mode) {
  const char *path = check_text(L, 1, "a path");
  File *file = push_file(L, NETCDF_TYPE);
  const Status status = netcdf_open(path, mode, &file->netcdf);
  file->open = status == STATUS_OK;
  return finish(L, status, 1);
}

static int open_netcdf(lua_State *L) {
  return push_netcdf(L, lua_toboolean(L, 2) ? NETCDF_CREATE : NETCDF_READ);
}

static int reopen_netcdf(lua_State *L) {
  return push_netcdf(L, NETCDF_READ_AGAIN);
}

static int close_netcdf(lua_State *L) {
  File *file = luaL_checkudata(L, 1, NETCDF_TYPE);
  const bool was_open = file->open;
  file->open = false;
  return finish_true(L, was_open ? netcdf_close(&file->netcdf) : STATUS_OK);
}

static int list_netcdf(lua_State *L) {
  const int file = check_open(L, NETCDF_TYPE)->netcdf.id;
  const char *variable = optional_text(L, 2, "a name");
  lua_newtable(L);
  return finish(L, netcdf_list(file, variable, append_name, L), 1);
}

static int shape_of_variable(lua_State *L) {
  int rank = 0;
  int64_t size[MAX_RANK];
  const Status status = netcdf_shape(check_open(L, NETCDF_TYPE)->netcdf.id, check_text(L, 2, "a name"), &rank, size);
  lua_newtable(L);
  for (int axis = 0; status == STATUS_OK && axis < rank; axis++) {
    lua_pushinteger(L, size[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  return finish(L, status, 1);
}

static int read_netcdf(lua_State *L) {
  const NetcdfFile *file = &check_open(L, NETCDF_TYPE)->netcdf;
  const char *variable = optional_text(L, 2, "a name"), *attribute = optional_text(L, 3, "a name");
  ValueKind kind = VALUE_OTHER;
  const Status status = netcdf_read(file, variable, attribute, push_tensor(L), &kind);
  return finish_value(L, status, kind);
}

// The names of the dimensions come last.
static int write_variable(lua_State *L) {
  const int file = check_open(L, NETCDF_TYPE)->netcdf.id;
  const char *name = check_text(L, 2, "a name"), *dimensions[MAX_RANK];
  const Tensor *values = check_host_tensor(L, 3);
  const NetcdfStorage storage = {.fill = lua_isnoneornil(L, 4) ? NULL : check_host_tensor(L, 4),
                                 .compressed = lua_toboolean(L, 5),
                                 .text = lua_toboolean(L, 6),
                                 .part_length = check_integer(L, 7, "the length of a part")};
  if (lua_gettop(L) - 7 != values->rank)
    raise_error(L, "%s is %s, and needs a name for each dimension", name, SHAPE_OF(values));
  for (int axis = 0; axis < values->rank; axis++) dimensions[axis] = check_text(L, 8 + axis, "a dimension");
  return finish_true(L, netcdf_write_variable(file, name, dimensions, values, storage));
}

// The position of the first value comes last.
static int write_part(lua_State *L) {
  const int file = check_open(L, NETCDF_TYPE)->netcdf.id, rank = MIN(lua_gettop(L) - 3, MAX_RANK);
  const char *name = check_text(L, 2, "a name");
  const Tensor *values = check_host_tensor(L, 3);
  size_t start[MAX_RANK];
  for (int axis = 0; axis < rank; axis++) start[axis] = (size_t)check_integer(L, 4 + axis, "a position") - 1;
  return finish_true(L, netcdf_write_part(file, name, rank, start, values));
}

static int write_attribute(lua_State *L) {
  const int file = check_open(L, NETCDF_TYPE)->netcdf.id;
  return finish_true(L, netcdf_write_attribute(file, optional_text(L, 2, "a name"), check_text(L, 3, "a name"),
                                               check_host_tensor(L, 4), check_kind(L, 5)));
}

static int convert_units(lua_State *L) {
  const Tensor *values = check_host_tensor(L, 1);
  const char *from = check_text(L, 2, "units"), *to = check_text(L, 3, "units");
  return finish(L, units_convert(values, from, to, push_tensor(L)), 1);
}

// The missing values come last.
static int unpack(lua_State *L) {
  const Tensor *values = check_tensor(L, 1);
  Packing packing = {.scale = number_field(L, 2, "scale"),
                     .offset = number_field(L, 2, "offset"),
                     .largest = number_field(L, 2, "largest"),
                     .filler = number_field(L, 2, "filler"),
                     .missing_count = lua_gettop(L) - 2};
  if (packing.missing_count > MOST_MISSING_VALUES)
    return finish(L, FAIL(STATUS_OUTSIDE, "a variable has over %d missing values", MOST_MISSING_VALUES), 0);
  for (int i = 0; i < packing.missing_count; i++) packing.missing[i] = check_number(L, 3 + i, "a missing value");
  return finish_true(L, unpack_values(values, &packing));
}

static Status push_first_piece(void *L, const char *bytes, int64_t count, bool *enough) {
  lua_pushlstring(L, bytes, count);
  *enough = true;
  return STATUS_OK;
}

static int first_bytes(lua_State *L) {
  const char *path = check_text(L, 1, "a path");
  bool broken = false;
  lua_pushliteral(L, "");
  const Status status = byte_stream_visit(path, push_first_piece, L, &broken);
  lua_pushboolean(L, broken);
  return finish(L, status, 2);
}

static int expand_gzip(lua_State *L) {
  const char *path = check_text(L, 1, "a path");
  char name[PATH_MAX];
  snprintf(name, sizeof name, "%s/nephos-XXXXXX", check_text(L, 2, "a folder"));
  const Status status = byte_stream_expand(path, name);
  lua_pushstring(L, name);
  return finish(L, status, 1);
}

static int zone_offset(lua_State *L) {
  int64_t offset = 0;
  const Status status = time_zone_offset(check_text(L, 1, "a path"), check_integer(L, 2, "a time"), &offset);
  lua_pushinteger(L, offset);
  return finish(L, status, 1);
}

static void define_file_type(lua_State *L, const char *type, lua_CFunction close, const luaL_Reg *methods) {
  luaL_newmetatable(L, type);
  luaL_setfuncs(L, (luaL_Reg[]){{"__gc", close}, {"__close", close}, {"close", close}, {NULL, NULL}}, 0);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

void open_data_files(lua_State *L) {
  define_file_type(L, HDF5_TYPE, close_hdf5,
                   (luaL_Reg[]){{"list", list_hdf5},
                                {"read", read_hdf5},
                                {"write", write_hdf5},
                                {"write_rows", write_rows},
                                {"write_chunk", write_chunk},
                                {"create_group", create_group},
                                {NULL, NULL}});
  define_file_type(L, NETCDF_TYPE, close_netcdf,
                   (luaL_Reg[]){{"list", list_netcdf},
                                {"shape", shape_of_variable},
                                {"read", read_netcdf},
                                {"write_variable", write_variable},
                                {"write_part", write_part},
                                {"write_attribute", write_attribute},
                                {NULL, NULL}});
  static const luaL_Reg functions[] = {
      {"open_hdf5", open_hdf5},         {"open_netcdf", open_netcdf}, {"reopen_netcdf", reopen_netcdf},
      {"convert_units", convert_units}, {"unpack", unpack},           {"first_bytes", first_bytes},
      {"expand_gzip", expand_gzip},     {"zone_offset", zone_offset}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
