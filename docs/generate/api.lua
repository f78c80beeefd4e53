-- Writes api.md from the annotations. lua-language-server runs this as its `docScriptPath`, and supplies the globals.
-- The page has `nephos`, and every type that can be reached from it through fields that are not private.
local ROOTS = {"nephos", "nephos.Experiment"}

local HEAD = [[
# The Lua API

`make docs` writes this page from the annotations in `lua/`, which also serve editors. [The Lua module](module.md)
explains the ideas. A `?` marks what may be left out or be nil, and a bare value in a note is the default.
]]

local function shown(source)
  return vm.getInfer(source):view(ws.rootUri)
end

-- As the annotation spells it, since the server shortens long types.
local function written(doc)
  local state = guide.getRoot(doc).state
  return (state.lua:sub(guide.positionToOffset(state, doc.start) + 1, guide.positionToOffset(state, doc.finish))
    :gsub("%s*\n%s*%-*%s*", " "))
end

local function one_line(text)
  return text:gsub("%s+", " "):match("^ ?(.-) ?$")
end

-- The server's own description would add that of the source's type.
local function remark_of(source)
  local parts = {}
  for _, doc in ipairs(source.bindComments or source.bindDocs or {}) do
    parts[#parts + 1] = doc.type == "doc.comment" and doc.comment.text:match("^%-(.*)") or nil
  end
  parts[#parts + 1] = source.comment and source.comment.text
  return one_line(table.concat(parts, " "))
end

local function find_object(source, kind)
  for object in vm.compileNode(source):eachObject() do
    if object.type == kind then return object end
  end
end

-- Gives the signature, and the notes on its arguments and results.
local function signature_of(definition)
  local declared, arguments, results, notes = {}, {}, {}, {}
  for _, doc in ipairs(definition.bindDocs or {}) do
    local name = doc.type == "doc.param" and doc.param[1]
    if name then declared[name] = ("%s%s: %s"):format(name, doc.optional and "?" or "", written(doc.extends)) end
    for _, result in ipairs(doc.returns or {}) do
      name = result.name and result.name[1]
      local types = {}
      for i, part in ipairs(result.types) do types[i] = written(part) end
      local spelt = table.concat(types, "|") .. (result.optional and "?" or "")
      results[#results + 1] = name and name .. ": " .. spelt or spelt
    end
    if name and doc.comment then notes[#notes + 1] = ("`%s`: %s"):format(name, one_line(doc.comment.text)) end
  end
  for _, argument in ipairs(definition.args or {}) do
    local name = argument.type == "..." and "..." or argument[1]
    if name ~= "self" then arguments[#arguments + 1] = declared[name] or name end
  end
  return ("(%s)%s"):format(table.concat(arguments, ", "), results[1] and " -> " .. table.concat(results, ", ") or ""),
    notes
end

local function declared_type(field)
  if field.type == "doc.field" then return written(field.extends) end
  for _, doc in ipairs(field.bindDocs or {}) do
    if doc.type == "doc.type" then return written(doc) end
  end
end

local function entry_of(field, name)
  local remark, declared, notes = remark_of(field), declared_type(field), {}
  local definition = not declared and find_object(field, "function")
  local text = ("%s%s: %s"):format(name, field.optional and "?" or "", declared or shown(field))
  if definition then
    text, notes = signature_of(definition)
    text = (definition.parent.type == "setmethod" and ":" or "") .. name .. text
    remark = remark ~= "" and remark or remark_of(definition.bindDocs and definition or definition.parent)
  end
  return ("- `%s`%s%s"):format(text, remark ~= "" and " " .. remark or "",
    notes[1] and "\n  - " .. table.concat(notes, "\n  - ") or "")
end

local function fields_of(name)
  local fields = {}
  vm.getClassFields(ws.rootUri, vm.getGlobal("type", name), vm.ANY, function(field)
    local key = guide.getKeyName(field)
    if type(key) == "string" and not (fields[key] and fields[key].type == "doc.field") and field.type ~= "getfield" then
      fields[key] = field
    end
  end)
  return fields
end

local function section_of(name)
  local lines, inherited, sets = {}, {}, vm.getGlobal("type", name):getSets(ws.rootUri)
  table.sort(sets, function(a, b) return guide.getUri(a) < guide.getUri(b) end)
  for _, set in ipairs(sets) do
    if set.type == "doc.alias" then return ("`%s` %s"):format(written(set.extends), remark_of(set)):match(".*%S") end
    lines[#lines + 1] = remark_of(set) ~= "" and remark_of(set) .. "\n" or nil
    for _, parent in ipairs(set.extends or {}) do
      lines[#lines + 1] = ("It has all of `%s`.\n"):format(written(parent))
      for key in pairs(parent.type == "doc.extends.name" and fields_of(parent[1]) or {}) do inherited[key] = true end
    end
  end
  for key, field in util.sortPairs(fields_of(name)) do
    if not inherited[key] and not key:find("^_") and vm.getVisibleType(field) == "public" then
      lines[#lines + 1] = entry_of(field, key)
    end
  end
  return table.concat(lines, "\n"):match(".*%S") or ""
end

function export.makeDocs()
  local sections = {}
  local function reach(name)
    if sections[name] or name:find("^nephos%.native") or not vm.getGlobal("type", name) then return end
    sections[name] = section_of(name)
    for mentioned in sections[name]:gmatch("nephos[%w_.]*%w") do reach(mentioned) end
  end
  for _, name in ipairs(ROOTS) do reach(name) end
  return sections
end

function export.serializeAndExport(sections, folder)
  local modules, types = {"\n## Modules\n"}, {"\n## Types\n"}
  for name, text in util.sortPairs(sections) do
    table.insert(name:find("%u") and types or modules, ("\n### %s\n\n%s\n"):format(name, text))
  end
  local path = folder .. "/api.md"
  assert(util.saveFile(path, HEAD .. table.concat(modules) .. table.concat(types)))
  return true, {path}
end
