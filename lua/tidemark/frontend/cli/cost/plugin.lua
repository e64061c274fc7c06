local budgets = require "tidemark.cost.budget"
local common = require "tidemark.frontend.cli.cost.common"
local flags = require "tidemark.frontend.cli.flags"
local plugin = require "tidemark.cost.accounting.plugin"
local problem = require "tidemark.util.problem"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M =
  { summary = "Print a job_submit.lua that prices each job, or a jobcomp.lua that logs it." }

M.examples = [[
  tidemark cost plugin --limit 5000 > job_submit.lua
  tidemark cost plugin --site prices.lua --licence credit > job_submit.lua
  tidemark cost plugin --completion --log /var/log/slurm/cost.jsonl > jobcomp.lua]]

local DEFAULT_SCALE, DEFAULT_POOL = 100, 2000000000

M.flags = {
  common.SITE,
  { "--limit N[UNIT]", "Refuse a job that could cost more; once for each unit.", count = "*" },
  { "--licence --license NAME", "Put the rate into fair share, as so many of this licence." },
  { "--scale N", "Licences for a rate of 1 an hour; by default 100.", convert = flags.positive },
  { "--unit UNIT", "Which of the rules' units the licence counts." },
  { "--completion", "Print jobcomp.lua in place of job_submit.lua." },
  { "--log FILE", "The file that it appends to; by default slurmctld's log." },
}

---Slurm refuses every job that asks for a licence which it does not have.
---@param model CostModel
---@param arguments table
local function licence_of(model, arguments)
  local name = arguments.licence
  if not name:find("^%l[%l%d_]*$") then
    problem.usage("--licence: '%s' is not a word in lower case", text.printable(name))
  elseif #model.rules == 0 then
    problem.usage("--licence needs a --site with cost rules; Slurm bills its own weights by itself")
  end
  local licence = { name = name, scale = arguments.scale or DEFAULT_SCALE, pool = DEFAULT_POOL }
  licence.unit = common.one_unit(model, arguments.unit)
  local facts =
    problem.check(model:facts(), "--licence needs Slurm: " .. tostring(model.failure), "ESLURM")
  local pool = ("," .. (facts.settings.Licenses or "")):match("," .. name .. ":(%d+)")
  if not pool then
    local lines = table.concat(plugin.licence_lines(licence), "\n  ")
    problem.usage("the cluster has no licence %s; first add to slurm.conf:\n  %s", name, lines)
  end
  licence.pool = math.tointeger(tonumber(pool))
  return licence
end

local function check_combination(arguments)
  if arguments.completion and (arguments.licence or arguments.limit[1]) then
    problem.usage("--limit and --licence are for job_submit.lua, so not with --completion")
  elseif arguments.log and not (arguments.completion and arguments.log:find("^/")) then
    problem.usage("--log goes with --completion, and takes an absolute path")
  elseif (arguments.scale or arguments.unit) and not arguments.licence then
    problem.usage("--scale and --unit go with --licence")
  end
end

---@param arguments table
function M.run(arguments)
  check_combination(arguments)
  local model = common.model(arguments)
  terminal.emit(plugin.write(model, {
    kind = arguments.completion and "completion" or "submit",
    limit = arguments.limit[1] and budgets.resolve(arguments.limit, common.units(model), "--limit"),
    licence = arguments.licence and licence_of(model, arguments),
    log = arguments.log,
  }))
  if not model:facts() then
    local note = "Slurm could not be asked, so the plugin knows no defaults and cannot price "
    terminal.say(note .. "whole nodes: " .. model.failure)
  end
end

return M
