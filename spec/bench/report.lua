-- Writes the page of a made-up archive as large as the paper's, with the pictures of the stored days in arg[1].
package.path = "./?.lua;" .. package.path
local drawn_catalogue = require "spec.support.drawn_catalogue"
local files = require "nephos.files"
local labels = require "nephos.ceilo.labels"
local nephos = require "nephos"
local page = require "nephos.ceilo.report.page"
local store = require "nephos.ceilo.store"
local table_folder = require "nephos.ceilo.report.table_folder"

local stations, entries, stream = {}, {}, nephos.random.stream(0)
for i = 1, 87 do stations[i] = {("station %02d"):format(i), stream:uniform(47, 55), stream:uniform(6, 15)} end
local catalogue, model = drawn_catalogue{stations = stations, days = 1730, slices = 8, clusters = 128,
  pictures = store.open(arg[1]):block(nephos.range(1, 40), {"picture"}).picture}
for cluster = 1, 128 do
  entries[cluster] = {model = catalogue.fingerprint, cluster = cluster, name = "name " .. cluster % 12}
end

local began = os.clock()
local text, sheets = page(catalogue, labels.from_entries(entries, catalogue.fingerprint), model, "report.tables")
table_folder.write(arg[2], sheets)
files.write(arg[2], text)
print(require("cjson").encode{seconds = os.clock() - began, bytes = #text, slices = #catalogue.slices.day,
  days_read = catalogue.days_read, peak = 1024 * io.open("/proc/self/status"):read("a"):match("VmHWM:%s*(%d+)")})
