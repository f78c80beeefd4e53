-- The names that a folder's labels give to one model's clusters and slices. Raises outside failures.
local check = require "nephos.check"
local examples = require "nephos.ceilo.labels.examples"
local journal = require "nephos.ceilo.labels.journal"
local native = require "nephos.native"
local slice_search = require "nephos.ceilo.slice_search"
local tensor = require "nephos.tensor"

local labels = {}

-- A name is proposed for a cluster if the examples give it to more than this share of the cluster's slices.
local PROPOSING_SHARE = 0.5

---@class nephos.Names
---@field fingerprint string
---@field list string[] the distinct names, sorted
---@field of_cluster table<integer, string> those given to this model's clusters, and never a proposal
---@field slice_labels nephos.Label[] oldest first
---@field by_key table<string, nephos.Label> the labels in force, of every model
---@field package places table<string, integer> in `list`
local Names = {}
Names.__index = Names

---@param entries nephos.Label[] a journal
---@param fingerprint string
---@return nephos.Names
function labels.from_entries(entries, fingerprint)
  local in_force, by_key = journal.in_force(entries)
  local self = {fingerprint = fingerprint, of_cluster = {}, slice_labels = {}, by_key = by_key, places = {}}
  for _, label in ipairs(in_force) do
    if label.station then table.insert(self.slice_labels, label) end
    if label.model == fingerprint then self.of_cluster[label.cluster] = label.name end
    if label.station or label.model == fingerprint then self.places[label.name] = 0 end
  end
  self.list = check.sorted_keys(self.places)
  for place, name in ipairs(self.list) do self.places[name] = place end
  return setmetatable(self, Names)
end

---@param folder string
---@param fingerprint string
---@return nephos.Names names empty if the folder has none
function labels.open(folder, fingerprint)
  return labels.from_entries(journal.read(folder), fingerprint)
end

---Of two labels that come to one slice, the later holds.
---@param catalogue nephos.Catalogue
---@return integer[] rows of the labelled slices, ascending
---@return integer[] places of their names
function Names:labelled(catalogue)
  local place_of, places = {}, {}
  for _, label in ipairs(self.slice_labels) do
    local slice = slice_search.matching(catalogue, label)
    if slice then place_of[slice.row] = self.places[label.name] end
  end
  local rows = check.sorted_keys(place_of)
  for i, row in ipairs(rows) do places[i] = place_of[row] end
  return rows, places
end

---@param self nephos.Names
---@param catalogue nephos.Catalogue
---@param archive nephos.Catalogue
---@return nephos.Tensor places
local function by_examples(self, catalogue, archive)
  local rows, places = self:labelled(archive)
  if #rows == 0 then return tensor.zeros({#catalogue.slices.cluster}, {dtype = "int64"}) end
  local embeddings = catalogue:embeddings()
  local known = (archive == catalogue and embeddings or archive:embeddings()):gather(1, rows)
  return examples.classify(known, places, embeddings)
end

---A slice's own label comes first. Then an unknown slice has no name, then comes its cluster's, and last the examples'.
---@param catalogue nephos.Catalogue
---@param archive? nephos.Catalogue in which the examples lie, if `catalogue` is only a few days
---@return nephos.Tensor places int64: each slice's in `list`, or 0
function Names:of_slices(catalogue, archive)
  local scope <close> = native.scope()
  local slices, by_cluster, all_named = catalogue.slices, {}, true
  for cluster = 1, catalogue.settings.clusters do
    by_cluster[cluster] = self.places[self.of_cluster[cluster]] or 0
    all_named = all_named and by_cluster[cluster] > 0
  end
  local places = tensor.tensor(by_cluster, {dtype = "int64"})[slices.cluster:to("int64")]
  if not all_named and self.slice_labels[1] then
    places = tensor.where(places:gt(0), places, by_examples(self, catalogue, archive or catalogue))
  end
  places = places:masked_fill(slices.strangeness:gt(1), 0)
  local rows, own = self:labelled(catalogue)
  for i, row in ipairs(rows) do places[row] = own[i] end
  scope:keep(places)
  return places
end

---@class nephos.Proposal
---@field name string
---@field share number of the cluster's slices, which the examples give that name

---@param catalogue nephos.Catalogue
---@return table<integer, nephos.Proposal> proposals for the clusters that have no name
function Names:proposals(catalogue)
  local proposals, width = {}, #self.list + 1
  if not self.slice_labels[1] then return proposals end
  local _ <close> = native.scope()
  local cells = (catalogue.slices.cluster:to("int64") - 1) * width + self:of_slices(catalogue) + 1
  local counts = tensor.zeros({catalogue.settings.clusters * width}, {dtype = "float64"})
    :scatter_add(1, cells, tensor.ones({#cells}, {dtype = "float64"})):reshape{-1, width}
  local shares, places = (counts / counts:sum(2, {keep = true}):maximum(1)):max(2):totable(), counts:argmax(2):totable()
  for cluster, share in ipairs(shares) do
    local name = not self.of_cluster[cluster] and share > PROPOSING_SHARE and self.list[places[cluster] - 1]
    proposals[cluster] = name and {name = name, share = share} or nil
  end
  return proposals
end

return labels
