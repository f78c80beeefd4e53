#include "bind/bind.h"
#include "io/download.h"

#define DOWNLOAD_TYPE "nephos.Download"

static Download *check_download(lua_State *L) {
  Download *download = luaL_checkudata(L, 1, DOWNLOAD_TYPE);
  if (!download->driver) raise_error(L, "this download is closed");
  return download;
}

static int begin(lua_State *L) {
  const char *url = check_text(L, 1, "an address"), *path = check_text(L, 2, "a path");
  Download *download = lua_newuserdatauv(L, sizeof *download, 0);
  *download = (Download){0};
  luaL_setmetatable(L, DOWNLOAD_TYPE);
  return finish(L, download_begin(download, url, path), 1);
}

static int advance(lua_State *L) {
  Download *download = check_download(L);
  const Status status = download_advance(download);
  lua_pushboolean(L, download->complete);
  lua_pushinteger(L, download->received);
  lua_pushinteger(L, download->expected);
  return finish(L, status, 3);
}

// One value for each response, or false where it lacks the header.
static int headers(lua_State *L) {
  const Download *download = check_download(L);
  const char *name = check_text(L, 2, "a header's name");
  lua_newtable(L);
  for (int response = 0; response <= download_redirections(download); response++) {
    const char *value = download_header(download, response, name);
    if (value)
      lua_pushstring(L, value);
    else
      lua_pushboolean(L, false);
    lua_rawseti(L, -2, response + 1);
  }
  return 1;
}

static int end(lua_State *L) {
  download_end(luaL_checkudata(L, 1, DOWNLOAD_TYPE));
  return 0;
}

void open_downloads(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"__gc", end}, {"__close", end}, {"advance", advance}, {"headers", headers}, {NULL, NULL}};
  luaL_newmetatable(L, DOWNLOAD_TYPE);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
  luaL_setfuncs(L, (luaL_Reg[]){{"download", begin}, {NULL, NULL}}, 0);
}
