-- Generated days and a run on them, made once for all specs. Specs copy what they mean to change.
local nephos = require "nephos"
local support = require "spec.support"

local fixtures, made = {}, {}

function fixtures.days()
  made.days = made.days
    or assert(nephos.ceilo.synth{output = support.folder(), sites = 2, days = 6, quiet = true}).folder
  return made.days
end

function fixtures.options(folder, changes)
  local options = {output = folder, clusters = 4, epochs = 2, batch = 16, quiet = true}
  for name, value in pairs(changes or {}) do options[name] = value end
  return options
end

-- Gives the folder and the summary.
function fixtures.run()
  if not made.run then
    made.run = support.folder()
    made.summary = assert(nephos.ceilo.run(fixtures.days(), fixtures.options(made.run)))
  end
  return made.run, made.summary
end

function fixtures.copy(folder)
  local copy = support.folder()
  assert(os.execute(("cp -a %s/. %s"):format(folder, copy)))
  return copy
end

return fixtures
