-- Runs busted inside `nephos lua`, from the project's root. Arguments are busted's own.
package.path = "./?.lua;./?/init.lua;" .. package.path
table.insert(arg, 1, "--output=spec/support/summary.lua")
require("busted.runner")({standalone = false})
