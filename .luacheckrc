std = "lua54"
max_line_length = 120
files["spec"] = {std = "+busted"}
files["lua/types"] = {max_comment_line_length = false}
