#!/bin/sh
# Becomes build/bin/nephos: runs the command from the build folder, wherever that is.
build=$(dirname "$(readlink -f "$0")")/..
export LUA_PATH_5_4="$build/lua/?.lua;$build/lua/?/init.lua;${LUA_PATH_5_4:-${LUA_PATH:-;}}"
export LUA_CPATH_5_4="$build/lib/?.so;${LUA_CPATH_5_4:-${LUA_CPATH:-;}}"
# The sanitizers' run time must load before the interpreter, and into nothing else.
if [ -n "$NEPHOS_PRELOAD" ]; then
  exec /lib64/ld-linux-x86-64.so.2 --preload "$NEPHOS_PRELOAD" "$(command -v @LUA@)" "$build/lua/bin/nephos" "$@"
fi
exec @LUA@ "$build/lua/bin/nephos" "$@"
