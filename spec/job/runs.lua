-- Runs recipes in a sandbox, local or on the cluster, and reads back what they did.
local assert = require "luassert"
local core = require "tidemark.core"
local sandbox = require "spec.support.sandbox"

local M = {}

M.HOSTILE = {
  'it\'s "quoted" $HOME `id` $(id) \\ ; & | * ? ~ # ! %j',
  "two\nlines\r\n#SBATCH --nodes=3\n#PBS -l nodes=3\n",
  "-n",
  "é ‘漢’ \t",
  "",
}

-- Lua source for a list of texts.
function M.literal(list)
  local items = {}
  for index, item in ipairs(list) do
    items[index] = ("%q"):format(item)
  end
  return "{ " .. table.concat(items, ", ") .. " }"
end

function M.lines(text)
  local lines = {}
  for line in text:gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  table.sort(lines)
  return lines
end

function M.output(result)
  assert.equal(0, result.code, result.stdout .. result.stderr)
  return result.stdout
end

-- Writes a recipe from the source of its fields, and returns its file's name.
function M.recipe(box, fields)
  box.recipes = (box.recipes or 0) + 1
  local name = ("recipe%d.lua"):format(box.recipes)
  box:write(name, 'local tm = require "tidemark"\nreturn tm.recipe {\n' .. fields .. "\n}\n")
  return name
end

local Run = {}
Run.__index = Run

-- Starts `tidemark run` and does not wait. Options: args, env, dir, a bundled recipe's name, and
-- `before`, the words of a program that starts it.
function M.start(box, fields, options)
  options = options or {}
  local recipe = options.bundled or M.recipe(box, fields)
  local dir = options.dir or "run-" .. recipe:gsub("%.lua$", "")
  local backend = box.program and "slurm" or "local"
  local argv = { box.program or sandbox.program, "run", recipe, "--dir", dir }
  table.move({ "--backend", options.backend or backend }, 1, 2, #argv + 1, argv)
  table.move(options.args or {}, 1, #(options.args or {}), #argv + 1, argv)
  argv = table.move(argv, 1, #argv, #(options.before or {}) + 1, options.before or {})
  return setmetatable({ box = box, dir = dir, child = box:spawn(argv, { env = options.env }) }, Run)
end

function Run:wait()
  self.result = self.result or sandbox.finish(self.child)
  self.child:close()
  return self.result
end

function Run:read(trial, name)
  return trial.dir and self.box:read(("%s/%s/%s"):format(self.dir, trial.dir, name))
end

local function without_nulls(value)
  for key, item in pairs(value) do
    if item == core.json.null then
      value[key] = nil
    elseif type(item) == "table" then
      without_nulls(item)
    end
  end
  return value
end

-- The trials of `tidemark results`, each with its stdout and stderr.
function Run:trials()
  local started = self:wait()
  local shown = self.box:tidemark("results", self.dir, "--format", "json")
  local results = core.json.decode(shown.stdout)
  assert.is_table(results, started.stderr .. shown.stderr)
  for _, trial in ipairs(without_nulls(results).trials) do
    trial.stdout, trial.stderr = self:read(trial, "stdout"), self:read(trial, "stderr")
  end
  return results.trials
end

-- The same, of a run in which all must have passed.
function Run:passed()
  local trials = self:trials()
  for _, trial in ipairs(trials) do
    assert.equal("passed", trial.status, ("%s\n%s"):format(trial.message, trial.stderr))
  end
  assert.is_true(#trials > 0)
  return trials
end

function M.passed(box, fields, options)
  return M.start(box, fields, options):passed()
end

function M.trials(box, fields, options)
  return M.start(box, fields, options):trials()
end

function M.metric(trial, name)
  for _, metric in ipairs(trial.metrics) do
    if metric.name == name then
      return metric.value
    end
  end
end

-- A zombie has ended too, and may never be reaped in a container.
function M.is_alive(pid)
  local file <close> = io.open(("/proc/%d/stat"):format(pid))
  local state = file and (file:read("a") or ""):match("%) (%a)")
  return state ~= nil and state ~= "Z"
end

return M
