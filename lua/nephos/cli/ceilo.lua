local command = require "nephos.cli.command"
local describe = require "nephos.ceilo.summary_text"
local options = require "nephos.ceilo.options"
local progress = require "nephos.progress"

local INPUTS = {name = "INPUT", many = true, help = "Instrument files, or folders to search."}
local INPUTS_OR_SLICES =
  {name = "INPUT", many = true, help = "Instrument files, folders to search, or one FILE.h5 of slices."}
local MODEL = {name = "DIR", help = "The folder of a trained model."}

local COMMANDS = {
  {name = "run", summary = "Slice, train, assign and report. Running it again resumes it.", arguments = {INPUTS},
    output = {argname = "DIR", help = "The folder for all results."}, resumes = true,
    example = "nephos ceilo run archive/ -o out"},
  {name = "slice", summary = "Segment days, and store them with their slices.", arguments = {INPUTS},
    output = {argname = "FILE.h5", help = "The index to write; the days go beside it."},
    example = "nephos ceilo slice archive/ -o slices.h5"},
  {name = "train", summary = "Learn clusters from stored slices. Running it again resumes it.",
    arguments = {{name = "SLICES", help = "A FILE.h5 from `nephos ceilo slice`."}},
    output = {argname = "DIR", help = "The folder for the model and its log."}, resumes = true,
    example = "nephos ceilo train slices.h5 -o out --clusters 16"},
  {name = "assign", summary = "Give the slices of any days to a model's clusters.",
    arguments = {MODEL, INPUTS_OR_SLICES},
    output = {argname = "FILE.csv", help = "The table to write."},
    example = "nephos ceilo assign out new-days/ -o new.csv"},
  {name = "report", summary = "Write the page that shows each cluster.", arguments = {MODEL},
    output = {argname = "FILE.html", help = "The page to write (default: DIR/report.html).", optional = true},
    example = "nephos ceilo report out"},
  {name = "quicklook", summary = "Draw days on time and height axes.", arguments = {INPUTS_OR_SLICES},
    output = {argname = "FILE.png|DIR", help = "A picture for one day, or a folder for any number."},
    example = "nephos ceilo quicklook day.nc -o day.png"},
  {name = "inspect", summary = "Say what each file is, its span and calibration, and what is dropped and why.",
    arguments = {INPUTS}, example = "nephos ceilo inspect archive/ --stations stations.csv"},
  {name = "synth", summary = "Generate netCDF days whose weather is known.", arguments = {},
    output = {argname = "DIR", help = "The folder for the files."},
    example = "nephos ceilo synth -o days --sites 6 --days 50"},
}

---@param parser table
return function(parser)
  local group = parser:command("ceilo", "Cluster ceilometer archives into weather categories.")
    :epilog("Example: nephos ceilo run archive/ -o out")
  for _, spec in ipairs(COMMANDS) do
    spec.options, spec.specs, spec.describe = options.of[spec.name], options.specs, describe
    function spec.run(parsed, given)
      local values = {}
      for i, argument in ipairs(spec.arguments) do values[i] = parsed[argument.name] end
      values[#values + 1] = given
      local summary, message = require("nephos.ceilo")[spec.name](table.unpack(values))
      -- Warnings are part of the summary, which --quiet hides.
      for _, warning in ipairs(given.quiet and summary and summary.warnings or {}) do
        progress.say("Warning: " .. warning:gsub("%c", " "))
      end
      return summary, message
    end
    command.add(group, spec --[[@as nephos.CommandSpec]])
  end
end
