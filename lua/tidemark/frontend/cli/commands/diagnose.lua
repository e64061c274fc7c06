local diagnose = require "tidemark.frontend.api.diagnose"
local flags = require "tidemark.frontend.cli.flags"
local output = require "tidemark.frontend.cli.output"
local overrides = require "tidemark.plan.overrides"
local tables = require "tidemark.util.tables"

local M = { summary = "Find the node, link or switch that makes jobs slow, crash or hang." }

M.examples = [[
  tidemark diagnose --resource partition=gpu    with the bundled network test
  tidemark diagnose --resource 'nodelist=gpu[001-512]' --budget 500
  tidemark diagnose train.lua --set model=small --metric tokens_per_second
  tidemark diagnose nccl.lua --metric busbw --key size=1G --resource count=2,16

It exits with 1 on a finding, or if a node could not be tested.]]

local RECIPE = { "recipe RECIPE", "The recipe to measure with; by default `network`.", args = "*" }

---The flags that a diagnosis refuses are still read, so that the message can give the reason.
---@param list CliFlags
---@return CliFlags
local function of_run(list)
  local is_refused = tables.set(tables.map(tables.keys(diagnose.REFUSED), function(name)
    return diagnose.REFUSED[name][1]
  end))
  return tables.map(list, function(flag)
    local usage = flag[1]
    if type(usage) ~= "string" then
      return of_run(flag --[[@as CliFlags]])
    elseif usage:find("^recipe ") then
      return RECIPE
    end
    return is_refused[usage:match("^%S+")] and tables.merge(flag, { hidden = true }) or flag
  end)
end

M.flags = {
  { "--metric NAME", "The metric to go by; by default the only one with `better`." },
  { "--key K=V", "Of a metric that is a series, the value with this key.", count = "*" },
  of_run(flags.PLANNING),
  flags.RESULTS,
}

---@param arguments table
---@return integer code
function M.run(arguments)
  local is_default = not arguments.recipe[1]
  arguments.recipe[1] = arguments.recipe[1] or diagnose.DEFAULT_RECIPE
  local recipe, given = flags.recipe_and_options(arguments)
  local options = given --[[@as tm.DiagnoseOptions]]
  options.metric, options.key = arguments.metric, arguments.key[1] and {}
  for _, assignment in ipairs(arguments.key) do
    local name, value = overrides.split(assignment, "--key")
    options.key[name] = value
  end
  local folder = diagnose.create(recipe, options, is_default)
  -- The new folder has the budget already.
  arguments.budget = nil
  return output.drive(folder, arguments)
end

return M
