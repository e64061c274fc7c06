local fs = require "tidemark.util.fs"

-- From the bottom up. A module may load those of its own layer, and those that stand before it.
local LAYERS = [[core version optional
  tables text units stats problem fs collector limits shipped console
  amounts calendar lease parsers input slurm formats recipe services search engine store
  measure workloads job results doctor display plot compare backend assets runtimes bundled
  import loading plan cost suite run report init manual interpreter accounting cli]]

-- A user's file is a program on top of all layers, and this is where it is given its `tm`.
local USERS_TM = "recipe/source > init"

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

describe("the folders", function()
  local height, count = {}, 0
  for name in LAYERS:gmatch("%S+") do
    count = count + 1
    height[name] = count
  end

  it("load only what lies below them, early or late", function()
    local upwards = {}
    for module, code in pairs(modules_in("lua/tidemark", {})) do
      local own = assert(height[module:match("[^/]+")], module .. " is in no layer")
      for before, name in code:gmatch('([^\n]*[^\'\n])require[ (]"tidemark%.?([%w_.]*)"') do
        name = name == "" and "init" or name
        local is_text = before:find("['`]")
        if not is_text and height[name:match("[^.]+")] > own then
          table.insert(upwards, module .. " > " .. name)
        end
      end
    end
    assert.same({ USERS_TM }, upwards)
  end)
end)
