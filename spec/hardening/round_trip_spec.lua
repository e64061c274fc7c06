-- What Tidemark writes, it reads back, for values drawn from a fixed seed.
local calendar = require "tidemark.util.calendar"
local core = require "tidemark.core"
local csv = require "tidemark.util.formats.csv"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local writer = require "tidemark.recipe.lua.writer"
local yaml = require "tidemark.util.formats.yaml"

local json, random = core.json, math.random

local PIECES =
  { " ", "\t", "\n", "]]", "{{", "--", ": ", "é", "漢", "😀", "end", "1e3", "null" }
for character in ([[a1,;|"'\#=+-@%&*[]{}]]):gmatch(".") do
  PIECES[#PIECES + 1] = character
end

local function any_text()
  local pieces = {}
  for index = 1, random(0, 8) do
    pieces[index] = PIECES[random(#PIECES)]
  end
  return table.concat(pieces)
end

local function any_value(depth)
  local kind = random(depth > 0 and 6 or 4)
  if kind == 1 then
    return random(0) >> random(0, 63)
  elseif kind == 2 then
    return (random() - 0.5) * 10.0 ^ random(-300, 300)
  elseif kind == 3 then
    return random(2) == 1
  elseif kind == 4 then
    return any_text()
  end
  local holder = {}
  for index = 1, random(4) do
    holder[kind == 5 and index or any_text()] = any_value(depth - 1)
  end
  return holder
end

local function many(count, make)
  local list = {}
  for index = 1, count do
    list[index] = make(3)
  end
  return list
end

local function as_toml(value)
  if type(value) ~= "table" then
    return json.encode(value)
  end
  local is_list, items = tables.is_list(value), {}
  for key, item in tables.sorted_pairs(value) do
    items[#items + 1] = (is_list and "" or json.encode(key) .. " = ") .. as_toml(item)
  end
  return (is_list and "[%s]" or "{ %s }"):format(table.concat(items, ", "))
end

describe("a round trip", function()
  before_each(function()
    math.randomseed(1)
  end)

  for name, decode in pairs({ JSON = json.decode, ["JSON read as YAML"] = yaml.decode }) do
    it("through " .. name .. " keeps nested values", function()
      for index, value in ipairs(many(300, any_value)) do
        local written = json.encode({ value }, { indent = index % 2 == 0 and 2 or nil })
        assert.same({ value }, (decode(written)), written)
      end
    end)
  end

  it("through TOML keeps nested values", function()
    for _, value in ipairs(many(300, any_value)) do
      local written = "value = " .. as_toml(value)
      assert.same({ value = value }, (core.toml.decode(written)), written)
    end
  end)

  it("through an imported recipe's Lua keeps nested values", function()
    for _, value in ipairs(many(300, any_value)) do
      local written = writer.file({ value })
      assert.same({ value }, assert(load(written))(), written)
    end
  end)

  it("through CSV keeps each cell, but for the apostrophe before a formula", function()
    local lines, cells = { "before,cell,after" }, many(1000, any_text)
    for index, cell in ipairs(cells) do
      lines[index + 1] = core.export.csv_row(index, cell, "z")
    end
    local written = table.concat(lines, "\n") .. "\n"
    local program = "import csv, json, sys; print(json.dumps(list(csv.DictReader(sys.stdin))))"
    local python = sandbox.execute({ "python3", "-X", "utf8", "-c", program }, { stdin = written })
    local by_python, by_tidemark = json.decode(python.stdout), assert(csv.decode(written))
    assert.same({ #cells, #cells }, { #by_python, #by_tidemark })
    for index, cell in ipairs(cells) do
      local read = by_python[index].cell
      assert.is_true(read == cell or read == "'" .. cell, lines[index + 1])
      assert.is_false(read:find("^%s*[=+@-]") ~= nil and not tonumber(read), read)
      assert.equal(text.trim(read), text.trim(by_tidemark[index].cell))
    end
  end)

  it("through text keeps sizes and instants", function()
    for _ = 1, 1000 do
      local bytes, instant = random(0, 4096) << random(0, 40), random(86400, 1 << 32)
      assert.equal(bytes, units.size(units.format_size(bytes), 1))
      assert.equal(bytes * 1024, core.slurm.size(units.format_size(bytes * 1024)))
      assert.equal(instant, calendar.instant(calendar.format(instant)))
    end
  end)

  it("through a clock's form gives Tidemark and its reader of Slurm the same time", function()
    for _ = 1, 1000 do
      local seconds = random(1, 365 * 86400)
      local days, hours, minutes = seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60
      local clock = ("%d-%02d:%02d:%02d"):format(days, hours, minutes, seconds % 60)
      assert.equal(seconds, core.slurm.duration(clock))
      assert.equal(seconds, units.time(clock))
      assert.equal(
        seconds,
        units.time(("%dd%dh %dm%ds"):format(days, hours, minutes, seconds % 60))
      )
    end
  end)
end)
