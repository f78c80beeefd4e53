std = "lua54"
max_line_length = 120
files["spec"] = {std = "+busted"}
files["rockspec/debian-config.lua"] = {globals = {"rocks_provided"}}
files["docs/generate/api.lua"] = {globals = {"export"}, read_globals = {"guide", "util", "vm", "ws"}}
