#include "ceilo/timeline.h"
#include "bind/bind.h"

static int runs_of_days(lua_State *L) {
  const Tensor *measured = check_tensor(L, 1), *windows = check_tensor(L, 2), *ranks = check_tensor(L, 3);
  int64_t count = 0;
  const Status status = timeline_runs(measured, windows, ranks, push_tensor(L), &count);
  lua_pushinteger(L, count);
  return finish(L, status, 2);
}

static int repeat_runs(lua_State *L) {
  const Tensor *values = check_tensor(L, 1), *lengths = check_tensor(L, 2);
  const bool narrow = lua_toboolean(L, 3);
  return finish(L, timeline_repeat(values, lengths, narrow, push_tensor(L)), 1);
}

void open_timeline(lua_State *L) {
  luaL_setfuncs(L, (luaL_Reg[]){{"runs_of_days", runs_of_days}, {"repeat_runs", repeat_runs}, {NULL, NULL}}, 0);
}
