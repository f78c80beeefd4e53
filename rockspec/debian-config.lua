-- For LUAROCKS_CONFIG: tells LuaRocks that Debian's packages provide the dependencies, so no rock server is needed.
rocks_provided = {argparse = "0.7.1-1", luafilesystem = "1.8.0-1", ["lua-cjson"] = "2.1.0-1"}
