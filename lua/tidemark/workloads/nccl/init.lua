-- Makes a recipe that runs a program of nccl-tests, with its flags as parameters.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local fields = require "tidemark.workloads.fields"
local origin = require "tidemark.recipe.lua.origin"
local predictor = require "tidemark.workloads.nccl.predictor"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---These flags, here by their short names, are settings. Any other goes in `flags`.
local BY_LETTER = {
  t = "nthreads",
  g = "ngpus",
  b = "minbytes",
  e = "maxbytes",
  i = "stepbytes",
  f = "stepfactor",
  o = "op",
  d = "datatype",
  r = "root",
  n = "iters",
  w = "warmup_iters",
  m = "agg_iters",
  a = "average",
  p = "parallel_init",
  c = "check_iters",
  z = "blocking",
  G = "cudagraph",
}

---@type table<string, true>
M.IS_FLAG = {}
for _, name in pairs(BY_LETTER) do
  M.IS_FLAG[name] = true
end

local IS_SETTING = tables.merge(M.IS_FLAG, { subtest_name = true, flags = true })

---The setting for --check has another name, because `check` is a field of every recipe.
local FLAG_NAMES = { check_iters = "check" }

---@param flag string  long or short, without dashes
---@return string? name  of the setting that sends it
function M.setting_of(flag)
  return flag == "check" and "check_iters" or M.IS_FLAG[flag] and flag or BY_LETTER[flag]
end

---@param words string[]  arguments of the program
---@return table<string, string> settings  that they give
---@return string[] rest
function M.settings_in(words)
  local settings, rest, at = {}, {}, 1
  while words[at] do
    local flag, glued = words[at]:match("^%-%-([^=]+)=?(.*)$")
    if not flag then
      flag, glued = words[at]:match("^%-(%a)(.*)$")
    end
    local name, is_glued = flag and M.setting_of(flag), glued ~= ""
    if name and (is_glued or words[at + 1]) then
      settings[name] = is_glued and glued or words[at + 1]
      at = at + (is_glued and 1 or 2)
    else
      rest[#rest + 1], at = words[at], at + 1
    end
  end
  return settings, rest
end

---@param settings table<string, any>
---@return string[] words  the program and its flags
function M.words(settings)
  local flags = tables.merge(settings.flags)
  for name, value in pairs(settings) do
    if M.IS_FLAG[name] then
      flags[FLAG_NAMES[name] or name] = value
    end
  end
  local words = { settings.subtest_name }
  for name, value in tables.sorted_pairs(flags) do
    local number = type(value) == "boolean" and (value and 1 or 0)
    tables.extend(words, { (#name == 1 and "-" or "--") .. name, text.scalar(number or value) })
  end
  return words
end

local function refuse_other_values(settings, words, place)
  for name, value in tables.sorted_pairs((M.settings_in(words))) do
    fields.refuse_other_value(name, settings[name], value, place)
  end
end

local function run_of(extras, place)
  return function(p)
    local settings = fields.settings_of(p, IS_SETTING)
    T.check(T.text, settings.subtest_name, place:at("subtest_name"))
    T.check(T.map(T.scalar), settings.flags or {}, place:at("flags"))
    local args = tables.map(extras.args or {}, text.scalar)
    refuse_other_values(settings, M.words({ flags = settings.flags }), place:at("flags"))
    refuse_other_values(settings, args, place:at("args"))
    local words = tables.extend(M.words(settings), args)
    local prologue = extras.prologue and extras.prologue .. "\n" or ""
    return prologue .. "exec -- " .. table.concat(tables.map(words, fields.word), " ")
  end
end

---Without MPI between them, each task would run a test of its own and call itself rank 0.
local function is_one_test(_, _, trial)
  local _, tests = trial.stdout:gsub("#%s+Rank%s+0%s", "")
  local advice = "is the program built with MPI, and is srun's --mpi right?"
  return tests <= 1, ("%d tasks each ran a test of their own; %s"):format(tests, advice)
end

local EXTRAS = { args = common.words, prologue = T.text, predictor = predictor.fields }

---@param given table  settings, extras, and any field of a recipe but `run`
---@return Recipe
function M.new(given)
  local place = origin.here()
  local others, extras = fields.divide(given, IS_SETTING, EXTRAS, place)
  if extras.predictor then
    predictor.add(others, extras.predictor)
  end
  local run = run_of(extras, place)
  return fields.recipe(others, { run = run, parse = { format = "nccl" }, check = is_one_test })
end

return M
