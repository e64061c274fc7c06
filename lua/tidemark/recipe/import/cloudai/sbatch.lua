-- A system's `extra_sbatch_args` as resources, so that plans and results describe the job truly.
local request = require "tidemark.recipe.request"
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

local LONG_NAMES = {
  A = "account",
  C = "constraint",
  G = "gpus",
  J = "job-name",
  L = "licenses",
  N = "nodes",
  c = "cpus-per-task",
  e = "error",
  m = "distribution",
  n = "ntasks",
  o = "output",
  p = "partition",
  q = "qos",
  t = "time",
  w = "nodelist",
  x = "exclude",
}

---@param node FileValue
---@param words string[]
---@return { name: string, value?: string }[] flags
local function flags_in(node, words)
  local flags = {}
  for _, word in ipairs(words) do
    local name, value = word:match("^%-%-([^=]+)=?(.*)$")
    if not name and word:find("^%-%a") then
      name, value = LONG_NAMES[word:sub(2, 2)], word:sub(3)
      name = name or node:fail("write %s in its long form", word:sub(1, 2))
    end
    if name then
      flags[#flags + 1] = { name = "--" .. name, value = value ~= "" and value or nil }
    elseif flags[1] and not flags[#flags].value then
      flags[#flags].value = word
    else
      node:fail("'%s' belongs to no flag", word)
    end
  end
  return flags
end

local function set_resource(resources, field, value, node)
  if field.name == "time" and value then
    -- Slurm reads 10:30 as minutes and seconds.
    value = request.complete_days(value):gsub("^(%d+):(%d+)$", "%1m%2s")
  end
  local parsed, message = field.kind.parse(value or true)
  if parsed == nil then
    node:fail("%s: %s", field.flag, message)
  end
  local number = field.kind.numeric and math.tointeger(tonumber(value))
  resources[field.name] = not value or number or writer.literal(value)
end

---@param resources table  gains them
---@param node FileValue  for messages
---@param words string[]
function M.add(resources, node, words)
  for _, flag in ipairs(flags_in(node, words)) do
    local field = tables.find(request.fields, function(known)
      return known.flag == flag.name
    end)
    local is_allowed, objection = request.check_flag(flag.name)
    if field then
      set_resource(resources, field, flag.value, node)
    elseif is_allowed then
      local value = not flag.value or writer.literal(flag.value)
      resources.sbatch = tables.merge(resources.sbatch, { [flag.name:sub(3)] = value })
    else
      node:warn("%s has no effect; %s", flag.name, objection)
    end
  end
end

---CloudAI also gives the job the reservation that it finds among srun's arguments.
---@param node FileValue
---@param variables table<string, FileValue>
---@return string[] words, string? reservation
function M.srun_arguments(node, variables)
  local words, reservation = shell.literal_words(node, variables), nil
  for index, word in ipairs(words) do
    local value = word == "--reservation" and words[index + 1]
      or word:match("^%-%-reservation=(.*)")
    reservation = value or reservation
  end
  return words, reservation
end

return M
