// Making tensors, asking about them, and viewing them.
#include "bind/bind.h"
#include "core/view.h"
#include "nn/elementwise.h"

static int empty(lua_State *L) {
  int64_t size[MAX_RANK];
  const int rank = check_shape(L, 1, size);
  const DType dtype = check_dtype(L, 2);
  const Device *device = check_device(L, 3);
  return finish(L, tensor_create(push_tensor(L), device, dtype, rank, size), 1);
}

static int shape(lua_State *L) {
  const Tensor *tensor = check_tensor(L, 1);
  lua_createtable(L, tensor->rank, 0);
  for (int axis = 0; axis < tensor->rank; axis++) {
    lua_pushinteger(L, tensor->size[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  return 1;
}

static int size(lua_State *L) {
  const Tensor *tensor = check_tensor(L, 1);
  lua_pushinteger(L, lua_isnoneornil(L, 2) ? tensor_count(tensor) : tensor->size[check_axis(L, 2, tensor)]);
  return 1;
}

static int rank(lua_State *L) {
  lua_pushinteger(L, check_tensor(L, 1)->rank);
  return 1;
}

static int dimension(lua_State *L) {
  lua_pushinteger(L, check_axis(L, 2, check_tensor(L, 1)) + 1);
  return 1;
}

static int dtype(lua_State *L) {
  lua_pushstring(L, dtype_names[check_tensor(L, 1)->dtype]);
  return 1;
}

static int device(lua_State *L) {
  lua_pushstring(L, tensor_device(check_tensor(L, 1))->name);
  return 1;
}

static int is_float(lua_State *L) {
  lua_pushboolean(L, dtype_is_float(check_tensor(L, 1)->dtype));
  return 1;
}

static int is_contiguous(lua_State *L) {
  lua_pushboolean(L, tensor_is_contiguous(check_tensor(L, 1)));
  return 1;
}

static int is_sole_owner(lua_State *L) {
  const Tensor *tensor = check_tensor(L, 1);
  lua_pushboolean(L, tensor->storage->references == 1 && tensor_is_contiguous(tensor));
  return 1;
}

static int version(lua_State *L) {
  lua_pushinteger(L, check_tensor(L, 1)->storage->version);
  return 1;
}

static int alias(lua_State *L) {
  const Tensor *source = check_tensor(L, 1);
  tensor_share(source, push_tensor(L));
  return 1;
}

static int convert(lua_State *L) {
  const Tensor *source = check_tensor(L, 1);
  const DType to = lua_isnoneornil(L, 2) ? source->dtype : check_dtype(L, 2);
  return finish(L, tensor_convert(source, to, push_tensor(L)), 1);
}

static int assign(lua_State *L) {
  Number number;
  const Status status = tensor_assign(check_tensor(L, 1), check_operand(L, 2, &number));
  lua_settop(L, 1);
  return finish(L, status, 1);
}

static int reshape(lua_State *L) {
  const Tensor *source = check_tensor(L, 1);
  int64_t sizes[MAX_RANK];
  const int count = check_shape(L, 2, sizes);
  finish(L, shape_resolve(source, count, sizes), 0);
  if (view_reshape(source, count, sizes, push_tensor(L))) return 1;
  Tensor *copy = push_tensor(L);
  finish(L, tensor_convert(source, source->dtype, copy), 0);
  copy->rank = count;
  memcpy(copy->size, sizes, count * sizeof *sizes);
  tensor_set_contiguous_strides(copy);
  return 1;
}

static int permute(lua_State *L) {
  const Tensor *source = check_tensor(L, 1);
  const int count = MIN(lua_gettop(L) - 1, MAX_RANK + 1);
  int axes[MAX_RANK + 1];
  for (int i = 0; i < count; i++) axes[i] = check_axis(L, i + 2, source);
  return finish(L, view_permute(source, count, axes, push_tensor(L)), 1);
}

static int expand(lua_State *L) {
  const Tensor *source = check_tensor(L, 1);
  int64_t sizes[MAX_RANK];
  const int count = check_shape(L, 2, sizes);
  return finish(L, view_expand(source, count, sizes, push_tensor(L)), 1);
}

static int slice(lua_State *L) {
  const Tensor *source = check_tensor(L, 1);
  const int axis = check_axis(L, 2, source);
  const int64_t first = check_integer(L, 3, "a position"), count = check_integer(L, 4, "a count");
  const int64_t step = check_integer(L, 5, "a step");
  return finish(L, view_slice(source, axis, first - 1, count, step, push_tensor(L)), 1);
}

void open_tensors(lua_State *L) {
  static const luaL_Reg functions[] = {{"empty", empty},
                                       {"shape", shape},
                                       {"size", size},
                                       {"rank", rank},
                                       {"dimension", dimension},
                                       {"dtype", dtype},
                                       {"device", device},
                                       {"is_float", is_float},
                                       {"is_contiguous", is_contiguous},
                                       {"is_sole_owner", is_sole_owner},
                                       {"version", version},
                                       {"alias", alias},
                                       {"convert", convert},
                                       {"assign", assign},
                                       {"reshape", reshape},
                                       {"permute", permute},
                                       {"expand", expand},
                                       {"slice", slice},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
