-- A sandbox whose PATH has no Slurm, and short ways to run recipes in it.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local M = {}

local PROGRAMS = [[bash cat chmod cp date dd echo env fish grep head ls mkdir mv rm rmdir seq sh
  cksum sleep sort stat tail timeout tmux touch uname wc zsh]]

-- A script that notes its process and its start, then stays until the file `go` is there.
M.HOLD = [[
echo $$ >pid
echo {{trial.id}} >>"$HOME/started"
until [ -e "$HOME/go" ]; do sleep 0.05; done
echo {{trial.id}} >>"$HOME/ended"
]]

local Laptop = setmetatable({}, { __index = sandbox.Sandbox })
Laptop.__index = Laptop

function M.new()
  local box = setmetatable(sandbox.new(), Laptop)
  assert(lfs.mkdir(box:path("bin")))
  for program in PROGRAMS:gmatch("%S+") do
    local path = assert(fs.which(program), program .. " is not installed")
    assert(lfs.link(path, box:path("bin/" .. program), true))
  end
  assert(lfs.link(sandbox.program, box:path("bin/tidemark"), true))
  box.env.PATH = box:path("bin")
  return box
end

-- `fields` is the inside of the recipe's table.
function Laptop:recipe(fields, name)
  self:write(name or "r.lua", "return tm.recipe {\n" .. fields .. "\n}\n")
end

-- Runs a command that prints JSON. Gives the data, and how the command ended.
function Laptop:json(...)
  local result = self:tidemark(table.unpack(tables.extend({ ... }, { "--format", "json" })))
  local data, message = core.json.decode(result.stdout)
  assert(data, ("%s\n%s"):format(message, result.stderr))
  return data, result
end

-- Runs a recipe in the folder `out`.
function Laptop:try(fields, ...)
  self:recipe(fields)
  return self:json("run", "r.lua", "--dir", "out", ...)
end

function Laptop:start(...)
  return self:spawn({ sandbox.program, ... })
end

function Laptop:lines(name)
  local lines = {}
  for line in (self:read(name) or ""):gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  return lines
end

function Laptop:await_lines(name, count)
  sandbox.await(("%d lines in %s"):format(count, name), function()
    return #self:lines(name) >= count
  end)
end

function Laptop:signal(child, name)
  assert(self:run({ "bash", "-c", ("kill -%s %d"):format(name, child:pid()) }).code == 0)
end

-- Whether the HOLD script in that attempt's folder still runs.
function Laptop:is_alive(attempt_dir)
  local stat = fs.read(("/proc/%s/stat"):format(self:lines(attempt_dir .. "/pid")[1]))
  return stat ~= nil and not stat:find("%) Z ")
end

-- Lets held trials end first, so that a spec that fails leaves no process behind.
function Laptop:remove()
  self:write("go", "")
  pcall(sandbox.await, "held trials", function()
    return #tables.filter(fs.glob(self.dir, "*/trials/*/pid"), function(path)
      return self:is_alive(fs.dirname(path):sub(#self.dir + 2))
    end) == 0
  end, 5)
  sandbox.Sandbox.remove(self)
end

function M.each(trials, field)
  return tables.map(trials, tables.field(field))
end

-- The first metric of each trial that has one.
function M.values(trials)
  return tables.map(trials, function(trial)
    return trial.metrics[1] and trial.metrics[1].value
  end)
end

function M.contains(text, part)
  assert(text:find(part, 1, true), ("expected %q in:\n%s"):format(part, text))
end

return M
