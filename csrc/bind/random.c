#include "core/random.h"
#include "bind/bind.h"

// The key of the stream that any number of integers and strings name under a key.
static int derive(lua_State *L) {
  uint64_t key = check_integer(L, 1, "a seed");
  for (int index = 2; index <= lua_gettop(L); index++) {
    if (lua_type(L, index) != LUA_TSTRING) {
      key = random_derive(key, check_integer(L, index, "a label that is not a string"));
      continue;
    }
    size_t length = 0;
    const char *text = lua_tolstring(L, index, &length);
    key = random_derive(key, ~(uint64_t)length);
    for (size_t i = 0; i < length; i++) key = random_derive(key, (unsigned char)text[i]);
  }
  lua_pushinteger(L, (lua_Integer)key);
  return 1;
}

static uint64_t drawn_bits(lua_State *L) {
  return random_bits(check_integer(L, 1, "a key"), check_integer(L, 2, "a counter"));
}

static int uniform(lua_State *L) {
  lua_pushnumber(L, uniform_double(drawn_bits(L)));
  return 1;
}

static int normal(lua_State *L) {
  lua_pushnumber(L, normal_float(drawn_bits(L)));
  return 1;
}

static int fill(lua_State *L) {
  const Distribution distribution =
      (Distribution)check_choice(L, 1, "a distribution", (const char *[]){"uniform", "normal", NULL});
  const Tensor *streams = check_tensor(L, 2);
  int64_t size[MAX_RANK];
  const int rank = check_shape(L, 3, size);
  const DType dtype = check_dtype(L, 4);
  return finish(L, random_fill(distribution, streams, dtype, rank, size, push_tensor(L)), 1);
}

void open_random(lua_State *L) {
  static const luaL_Reg functions[] = {{"random_derive", derive},
                                       {"random_uniform", uniform},
                                       {"random_normal", normal},
                                       {"random_fill", fill},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
