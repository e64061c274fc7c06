-- Starts a diagnosis, for the command and for `tm.diagnose`.
local T = require "tidemark.recipe.types"
local changes = require "tidemark.results.compare.change"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local schema = require "tidemark.recipe.schema"
local start = require "tidemark.frontend.api.start"
local tables = require "tidemark.util.tables"

local M = {}

M.DEFAULT_RECIPE = "network"

local CHOOSES = "chooses by itself which groups run, and how often"
local COMPARES = "compares the groups of one run with each other"

---These options of a run are refused, each with its flag and with what a diagnosis does instead.
M.REFUSED = {
  repeats = { "--repeats", CHOOSES },
  jobs = { "-j", "runs all the groups of a round at once" },
  paired = { "--paired", COMPARES },
  against = { "--against", COMPARES },
  ignore = { "--ignore", COMPARES },
  select = { "--select", "takes one recipe" },
  detach = { "--detach", "needs Tidemark's process to choose each round; use nohup or tmux" },
}

local OWN_FIELDS = {
  T.field("metric", T.text) [[
    The diagnosis goes by this metric. The default is the recipe's only one with `better`
    (`--metric`).]],
  T.field("key", T.map(T.scalar)) [[
    If the metric is a series, the diagnosis goes by the value with this key (`--key`).]],
  T.field("threshold", T.either(T.text, T.number)) [[
    A part that costs less than this is not reported. The default is `"5%"` (`--threshold`).]],
}

M.options = T.record(
  "DiagnoseOptions",
  tables.extend(
    tables.filter(schema.options.fields, function(field)
      return not M.REFUSED[field.name] and field.name ~= "threshold"
    end),
    OWN_FIELDS
  )
)

---@param options table
function M.refuse_others(options)
  for name, refusal in tables.sorted_pairs(M.REFUSED) do
    if options[name] then
      problem.usage("%s does not go with a diagnosis, which %s", table.unpack(refusal))
    end
  end
end

---@param recipe Recipe|Suite
---@param options tm.DiagnoseOptions
---@param is_default boolean  the user named no recipe
---@return Folder
function M.create(recipe, options, is_default)
  M.refuse_others(options)
  T.check(M.options, options, origin.named("options"))
  if recipes.is_suite(recipe) then
    problem.usage(
      "a diagnosis takes one recipe, and not a suite or a library; name one of its files"
    )
  end
  local own = { metric = options.metric, key = options.key }
  own.threshold = changes.threshold(options.threshold)
  own.is_bundled = is_default and not (options.resources or {}).count
  local of_run = tables.merge(options)
  of_run.metric, of_run.key, of_run.threshold = nil, nil, nil
  local folder, failure = problem.attempt(start.create, recipe, of_run, { diagnose = own })
  if not folder and failure.message:find("nodes.hosts", 1, true) then
    failure.message = failure.message
      .. "\n  a diagnosis chooses hosts as it goes; use {{job.hosts}}"
  end
  return folder or error(failure, 0)
end

return M
