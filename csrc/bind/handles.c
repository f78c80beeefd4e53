// Tensors as userdata, the scopes that release them, and the rule that makes the collector see their bytes.
#include "bind/bind.h"

#define TENSOR_TYPE "nephos.Tensor"
#define SCOPE_TYPE "nephos.Scope"

// A ring. Userdata never move, and each leaves its ring before it is collected.
typedef struct Link {
  struct Link *previous, *next;
} Link;

typedef struct Scope {
  Link members;
  struct Scope *outer;
  const lua_State *thread; // a scope ignores what other coroutines make while it is suspended
} Scope;

typedef struct {
  Link link;
  const Scope *scope;
  Tensor tensor;
} Handle;

typedef struct {
  Scope *innermost;
  size_t collect_at;
} State;

// Addresses as registry keys are quicker than names.
static const char state_key, metatable_key;

enum { SLACK_BYTES = 32 << 20 };

static State *state_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
  State *state = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return state;
}

static Scope *scope_of_thread(Scope *scope, const lua_State *thread) {
  while (scope && scope->thread != thread) scope = scope->outer;
  return scope;
}

static void move_to_scope(Handle *handle, Scope *scope) {
  Link *link = &handle->link;
  link->previous->next = link->next;
  link->next->previous = link->previous;
  *link = scope ? (Link){scope->members.previous, &scope->members} : (Link){link, link};
  link->previous->next = link->next->previous = link;
  handle->scope = scope;
}

// Collects only at a new height of tensor memory: below that the pool holds the memory anyway, so a loop that
// releases its tensors never pays. The slack grows with Lua's own heap, which is what a collection costs.
static void collect_if_due(lua_State *L, State *state) {
  if (tensor_live_bytes() <= state->collect_at || lua_gc(L, LUA_GCISRUNNING) != 1) return;
  lua_gc(L, LUA_GCCOLLECT);
  const size_t slack = MAX((size_t)SLACK_BYTES, (size_t)lua_gc(L, LUA_GCCOUNT) * 1024 * 2);
  state->collect_at = MAX(state->collect_at, tensor_live_bytes() + slack);
}

Tensor *push_tensor(lua_State *L) {
  State *state = state_of(L);
  collect_if_due(L, state);
  Handle *handle = lua_newuserdatauv(L, sizeof *handle, 1);
  *handle = (Handle){.link = {&handle->link, &handle->link}};
  lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key);
  lua_setmetatable(L, -2);
  move_to_scope(handle, scope_of_thread(state->innermost, L));
  return &handle->tensor;
}

static Handle *test_handle(lua_State *L, int index) {
  Handle *handle = lua_touserdata(L, index);
  if (!handle || !lua_getmetatable(L, index)) return NULL;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &metatable_key);
  const bool matches = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return matches ? handle : NULL;
}

static Handle *check_handle(lua_State *L, int index) {
  Handle *handle = test_handle(L, index);
  if (!handle) raise_expected(L, index, "a tensor");
  return handle;
}

Tensor *test_tensor(lua_State *L, int index) {
  Handle *handle = test_handle(L, index);
  if (handle && !handle->tensor.storage)
    raise_error(L, "this tensor was released; to use it after its scope has closed, pass it to scope:keep()");
  return handle ? &handle->tensor : NULL;
}

Tensor *check_tensor(lua_State *L, int index) {
  Tensor *tensor = test_tensor(L, index);
  if (!tensor) raise_expected(L, index, "a tensor");
  return tensor;
}

Tensor *optional_tensor(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? NULL : check_tensor(L, index);
}

static void release_handle(Handle *handle) {
  move_to_scope(handle, NULL);
  tensor_release(&handle->tensor);
}

static int release(lua_State *L) {
  release_handle(check_handle(L, 1));
  return 0;
}

static int is_tensor(lua_State *L) {
  lua_pushboolean(L, test_handle(L, 1) != NULL);
  return 1;
}

static int is_released(lua_State *L) {
  lua_pushboolean(L, !check_handle(L, 1)->tensor.storage);
  return 1;
}

static int unscope(lua_State *L) {
  move_to_scope(check_handle(L, 1), NULL);
  lua_settop(L, 1);
  return 1;
}

// A tensor's place on the autograd tape; nil for any other value.
static int node(lua_State *L) {
  if (test_handle(L, 1))
    lua_getiuservalue(L, 1, 1);
  else
    lua_pushnil(L);
  return 1;
}

static int any_node(lua_State *L) {
  bool found = false;
  for (int index = lua_gettop(L); index > 0 && !found; index--) {
    if (!test_handle(L, index)) continue;
    found = lua_getiuservalue(L, index, 1) != LUA_TNIL;
    lua_pop(L, 1);
  }
  lua_pushboolean(L, found);
  return 1;
}

static int set_node(lua_State *L) {
  check_handle(L, 1);
  lua_settop(L, 2);
  lua_setiuservalue(L, 1, 1);
  return 1;
}

static int open_scope(lua_State *L) {
  State *state = state_of(L);
  Scope *scope = lua_newuserdatauv(L, sizeof *scope, 0);
  *scope = (Scope){{&scope->members, &scope->members}, state->innermost, L};
  luaL_setmetatable(L, SCOPE_TYPE);
  state->innermost = scope;
  return 1;
}

// Hands its arguments to the scope around this one, and returns them.
static int keep(lua_State *L) {
  const Scope *scope = luaL_checkudata(L, 1, SCOPE_TYPE);
  for (int index = 2; index <= lua_gettop(L); index++) {
    Handle *handle = test_handle(L, index);
    if (handle && handle->scope == scope) move_to_scope(handle, scope_of_thread(scope->outer, scope->thread));
  }
  return lua_gettop(L) - 1;
}

static void end_scope(lua_State *L, bool releasing) {
  Scope *scope = luaL_checkudata(L, 1, SCOPE_TYPE);
  while (scope->members.next != &scope->members) {
    Handle *handle = (Handle *)scope->members.next;
    if (releasing)
      release_handle(handle);
    else
      move_to_scope(handle, NULL);
  }
  Scope **link = &state_of(L)->innermost;
  while (*link && *link != scope) link = &(*link)->outer;
  if (*link) *link = scope->outer;
  scope->outer = NULL;
}

static int close_scope(lua_State *L) {
  end_scope(L, true);
  return 0;
}

// A scope that was never closed releases nothing: its tensors may still be in use.
static int collect_scope(lua_State *L) {
  end_scope(L, false);
  return 0;
}

void open_handles(lua_State *L) {
  if (!state_of(L)) {
    *(State *)lua_newuserdatauv(L, sizeof(State), 0) = (State){.collect_at = SLACK_BYTES};
    lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
  }
  luaL_newmetatable(L, TENSOR_TYPE);
  luaL_setfuncs(L, (luaL_Reg[]){{"__gc", release}, {"__close", release}, {NULL, NULL}}, 0);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &metatable_key);
  lua_setfield(L, -2, "tensor_metatable");

  luaL_newmetatable(L, SCOPE_TYPE);
  luaL_setfuncs(L, (luaL_Reg[]){{"__gc", collect_scope}, {"__close", close_scope}, {"keep", keep}, {NULL, NULL}}, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);

  static const luaL_Reg functions[] = {{"release", release},  {"is_tensor", is_tensor}, {"is_released", is_released},
                                       {"unscope", unscope},  {"node", node},           {"set_node", set_node},
                                       {"scope", open_scope}, {"any_node", any_node},   {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
