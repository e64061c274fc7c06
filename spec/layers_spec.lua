local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"

-- From the bottom up. A module may load those of its own folder and of the folders before it.
local FOLDERS = {
  "util",
  "parsers",
  "recipe",
  "workloads",
  "job",
  "backend",
  "plan",
  "run",
  "cost",
  "results",
  "report",
  "frontend",
}

-- Users' Lua stands above all folders, and these modules give it `tm`.
local GIVES_TM = tables.set({ "recipe/lua/source", "frontend/help", "frontend/repl/init" })

local function modules_in(dir, found)
  for _, name in ipairs(fs.list(dir)) do
    local path = dir .. "/" .. name
    if fs.kind(path) == "directory" then
      modules_in(path, found)
    elseif name:find("%.lua$") then
      found[path:match("^lua/tidemark/(.*)%.lua$")] = fs.read(path)
    end
  end
  return found
end

local function required_by(code)
  local names = {}
  for before, name in code:gmatch('([^\n]*[^\'\n])require[ (]"tidemark%.?([%w_.]*)"') do
    local is_text = before:find("['`]")
    names[#names + 1] = not is_text and (name == "" and "init" or name) or nil
  end
  return names
end

describe("the folders of the Lua code", function()
  local height = { core = 0, init = #FOLDERS + 1 }
  for index, name in ipairs(FOLDERS) do
    height[name] = index
  end

  it("are all that stands beside init.lua", function()
    local expected = tables.set(tables.extend({ "init.lua" }, FOLDERS))
    assert.same(expected, tables.set(fs.list("lua/tidemark")))
  end)

  it("load only what lies below them, early or late", function()
    local upwards = {}
    for module, code in pairs(modules_in("lua/tidemark", {})) do
      -- Importers are loaded by name, like users' files, and may use workloads and backends.
      local own = height[module:find("^recipe/import/") and "run" or module:match("[^/]+")]
      for _, name in ipairs(required_by(code)) do
        if height[name:match("[^.]+")] > own and not (name == "init" and GIVES_TM[module]) then
          table.insert(upwards, module .. " > " .. name)
        end
      end
    end
    assert.same({}, upwards)
  end)
end)

describe("docs/architecture.md", function()
  local page = fs.read("docs/architecture.md")

  it("lists the folders in their order", function()
    local listed = {}
    for name in page:gmatch("\n| `(%l+)/` |") do
      table.insert(listed, name)
    end
    assert.same(FOLDERS, listed)
  end)

  it("names, for each stage of a trial, a type and the file that declares it", function()
    local stages = 0
    for stage, class, file in page:gmatch("\n| (%d+) | `(%a+)` | `([%l_/]+%.lua)` |") do
      stages = stages + 1
      assert.equal(stages, tonumber(stage))
      assert.matches("\n%-%-%-@class " .. class .. "%f[%W]", fs.read("lua/tidemark/" .. file))
    end
    assert.is_true(stages > 0)
  end)
end)
