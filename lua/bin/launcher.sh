#!/bin/sh
# Becomes build/bin/nephos: runs the command from the build folder, wherever that is.
build=$(dirname "$(readlink -f "$0")")/..
export LUA_PATH_5_4="$build/lua/?.lua;$build/lua/?/init.lua;${LUA_PATH_5_4:-${LUA_PATH:-;}}"
export LUA_CPATH_5_4="$build/lib/?.so;${LUA_CPATH_5_4:-${LUA_CPATH:-;}}"
exec @LUA@ "$build/lua/bin/nephos" "$@"
