-- Helpers that the specs share.
local assert = require "luassert"
local lfs = require "lfs"
local nephos = require "nephos"

local support = {}

support.COMMAND = os.getenv("NEPHOS_COMMAND") or lfs.currentdir() .. "/build/bin/nephos"

-- Words as the shell must be given them.
function support.quoted(...)
  local words = {}
  for i, word in ipairs{...} do words[i] = "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end
  return table.concat(words, " ")
end
local quoted = support.quoted

local root = setmetatable({path = os.tmpname(), count = 0}, {__gc = function(self)
  os.execute("rm -rf " .. quoted(self.path))
end})
os.remove(root.path)
lfs.mkdir(root.path)

-- A new empty folder, which is deleted when the specs end.
function support.folder()
  root.count = root.count + 1
  local path = root.path .. "/" .. root.count
  lfs.mkdir(path)
  return path
end

-- The path of real data, or nil where it is absent.
function support.data(name)
  local path = (os.getenv("NEPHOS_TEST_DATA") or "../shared/data") .. "/" .. name
  return lfs.attributes(path) and path
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

function support.write(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  file:write(bytes)
  return path
end

function support.exists(path)
  return lfs.attributes(path) ~= nil
end

-- Runs a line of shell. Gives its exit status, standard output and standard error.
function support.shell(line)
  local errors = support.folder() .. "/stderr"
  local process = assert(io.popen(line .. " 2>" .. quoted(errors)))
  local output = process:read("a")
  local _, _, status = process:close()
  return status, output, support.read(errors)
end

-- Runs the command as a user would.
function support.nephos(...)
  return support.shell(quoted(support.COMMAND, ...))
end

-- Asserts that the command accepts the options in a line of shell, which starts with `nephos`. Nothing is run.
function support.assert_understood(line)
  local process = assert(io.popen(("%s %s --help 2>&1"):format(quoted(support.COMMAND), line:match("^nephos(.*)"))))
  local output = process:read("a")
  assert(process:close() and output:find("^Usage: " .. line:match("^nephos ?%l*")), line .. "\n" .. output)
end

-- Asserts equal shapes, and that no element differs by more than `tolerance` times the largest expected one.
function support.assert_close(expected, found, tolerance, what)
  expected, found = nephos.tensor(expected, {dtype = "float64"}), nephos.tensor(found, {dtype = "float64"})
  assert.same(expected:shape(), found:shape(), what)
  local difference, scale = (expected - found):abs():max():item(), expected:abs():max():item()
  assert(difference <= tolerance * scale,
    ("%s differs by %.3g, where the largest value is %.3g"):format(what or "the result", difference, scale))
end

-- Asserts that `action` raises an error whose message holds `text`.
function support.assert_raises(text, action, ...)
  local succeeded, message = pcall(action, ...)
  assert(not succeeded, "expected an error about: " .. text)
  assert(tostring(message):find(text, 1, true), ("expected '%s' in: %s"):format(text, message))
end

-- Asserts that a call gave nil and a message that holds `text`.
function support.assert_fails(text, result, message)
  assert(result == nil, "expected a failure about: " .. text)
  assert(message:find(text, 1, true), ("expected '%s' in: %s"):format(text, message))
end

-- Calls `action` with a number of threads, and gives its result.
function support.with_threads(count, action)
  local before = nephos.threads()
  local _ <close> = setmetatable({}, {__close = function() nephos.threads(before) end})
  nephos.threads(count)
  return action()
end

return support
