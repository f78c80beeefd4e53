#include "bind/bind.h"
#include "ceilo/day.h"

static int grid_day(lua_State *L) {
  const DayInput input = {check_tensor(L, 1),
                          check_tensor(L, 2),
                          check_tensor(L, 3),
                          check_tensor(L, 4),
                          check_tensor(L, 5),
                          check_tensor(L, 6),
                          check_number(L, 7, "the lower limit"),
                          check_number(L, 8, "the upper limit")};
  Day day;
  day.seconds = push_tensor(L);
  day.picture = push_tensor(L);
  day.screened = push_tensor(L);
  day.descriptors = push_tensor(L);
  return finish(L, day_grid(&input, &day), 4);
}

void open_ceilo(lua_State *L) {
  luaL_setfuncs(L, (luaL_Reg[]){{"grid_day", grid_day}, {NULL, NULL}}, 0);
}
