#include "io/chunks.h"
#include "bind/bind.h"

#define READING_TYPE "nephos.ChunkReading"

static int compress_chunk(lua_State *L) {
  const Tensor *values = check_host_tensor(L, 1);
  return finish(L, chunk_compress(values, push_tensor(L)), 1);
}

// The caller leaves the three tensors alone until the reading is closed.
static int begin(lua_State *L) {
  const Tensor *values = check_host_tensor(L, 1), *places = check_host_tensor(L, 2), *paths = check_host_tensor(L, 3);
  const int64_t threads = check_integer(L, 4, "threads");
  ChunkReading *reading = lua_newuserdatauv(L, sizeof *reading, 0);
  *reading = (ChunkReading){0};
  luaL_setmetatable(L, READING_TYPE);
  tensor_share(values, &reading->values);
  tensor_share(places, &reading->places);
  tensor_share(paths, &reading->paths);
  return finish(L, chunks_begin(reading, (int)clamp_index(threads, 0, MOST_CHUNK_READERS)), 1);
}

static int wait_for_all(lua_State *L) {
  ChunkReading *reading = luaL_checkudata(L, 1, READING_TYPE);
  if (!reading->values.storage) raise_error(L, "this reading is closed");
  lua_pushboolean(L, true);
  return finish(L, chunks_wait(reading), 1);
}

static int end(lua_State *L) {
  chunks_end(luaL_checkudata(L, 1, READING_TYPE));
  return 0;
}

void open_chunks(lua_State *L) {
  luaL_newmetatable(L, READING_TYPE);
  luaL_setfuncs(L, (luaL_Reg[]){{"__gc", end}, {"__close", end}, {"wait", wait_for_all}, {NULL, NULL}}, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
  luaL_setfuncs(L, (luaL_Reg[]){{"compress_chunk", compress_chunk}, {"read_chunks", begin}, {NULL, NULL}}, 0);
}
