#include "comm/ranks.h"
#include "bind/bind.h"

static int load(lua_State *L) {
  const char *library = NULL;
  const Status status = ranks_load(check_text(L, 1, "a path"), &library);
  lua_pushstring(L, library);
  return finish(L, status, 1);
}

static int start(lua_State *L) {
  return finish(L, ranks_start(), 0);
}

static int place(lua_State *L) {
  const Place own = ranks_place();
  lua_pushinteger(L, own.count);
  lua_pushinteger(L, own.rank + 1);
  lua_pushinteger(L, own.cores);
  return 3;
}

static int traffic(lua_State *L) {
  const Traffic counted = ranks_traffic();
  lua_pushinteger(L, counted.calls);
  lua_pushinteger(L, counted.bytes);
  lua_pushnumber(L, counted.seconds);
  return 3;
}

static int sum(lua_State *L) {
  const int count = lua_gettop(L);
  const Tensor **tensors = lua_newuserdatauv(L, count * sizeof(const Tensor *), 0);
  for (int i = 0; i < count; i++) tensors[i] = check_tensor(L, i + 1);
  return finish(L, ranks_sum(count, tensors), 0);
}

static int gather(lua_State *L) {
  size_t size = 0;
  const char *own = luaL_checklstring(L, 1, &size), *bytes = NULL;
  const int *sizes = NULL, count = ranks_place().count;
  finish(L, ranks_gather(own, size, &bytes, &sizes), 0);
  lua_createtable(L, count, 0);
  for (int rank = 0; rank < count; bytes += sizes[rank++]) {
    lua_pushlstring(L, bytes, sizes[rank]);
    lua_rawseti(L, -2, rank + 1);
  }
  return 1;
}

static int claim_failure(lua_State *L) {
  (void)L;
  ranks_claim_failure();
  return 0;
}

void open_ranks(lua_State *L) {
  static const luaL_Reg functions[] = {{"load", load},
                                       {"start", start},
                                       {"place", place},
                                       {"traffic", traffic},
                                       {"sum", sum},
                                       {"gather", gather},
                                       {"claim_failure", claim_failure},
                                       {NULL, NULL}};
  lua_newtable(L);
  luaL_setfuncs(L, functions, 0);
  lua_setfield(L, -2, "ranks");
}
