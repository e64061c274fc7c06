local accounting = require "tidemark.report.terminal.accounting"
local common = require "tidemark.frontend.cli.cost.common"
local connections = require "tidemark.backend.slurm.connection"
local cost_fields = require "tidemark.recipe.fields.cost"
local dumps = require "tidemark.cost.accounting.dump"
local fairshare = require "tidemark.cost.accounting.fairshare"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local loader = require "tidemark.recipe.loader"
local models = require "tidemark.cost.model"
local origin = require "tidemark.recipe.lua.origin"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local shares = require "tidemark.cost.accounting.shares"
local text_file = require "tidemark.util.formats.text_file"
local units = require "tidemark.util.units"

local M = { summary = "Everyone's fair share under today's charges, beside proposed ones." }

M.examples = [[
  tidemark cost fairshare --weights CPU=1,GRES/gpu=10
  tidemark cost fairshare --site proposal.lua --algorithm classic --half-life 14d]]

M.flags = {
  { "--weights TEXT", "The proposal, as TRESBillingWeights; by default the site's cost rules." },
  common.SITE,
  { "--unit UNIT", "Which of the rules' units fair share would count." },
  { "--algorithm", "By default the cluster's.", choices = { "fair-tree", "classic" } },
  { "--half-life TIME", "Of usage, as 7d; 0 is none. By default the cluster's." },
  common.period_flags("ten half-lives back"),
  { "--input FILE", "A saved output of sacct, in place of asking it." },
  { "--shares FILE", "A saved output of `sshare -aP`, likewise." },
  flags.format("table", "json"),
}

---@return CostModel
local function proposal(arguments)
  local site = loader.site(arguments.site)
  if arguments.weights then
    origin.named("--weights"):check(cost_fields.billing_weights(arguments.weights))
    site.cost = { { weights = arguments.weights } }
  elseif not site.cost then
    problem.usage("nothing is proposed; give --weights, or a --site with cost rules")
  end
  local model = models.new(site)
  if arguments.weights then
    model.rules[1].combine = (model:facts() or {}).combine
  end
  return model
end

---@param written? string
---@return number? seconds
local function half_life(written)
  if not written or written == "0" then
    return tonumber(written)
  end
  return origin.named("--half-life"):check(units.time(written))
end

---@return core.Association[]
local function associations(connection, path)
  if path then
    return shares.read(origin.named("--shares"):check(text_file.read(path)), path)
  end
  local query = { "--all", "--parsable2", "--format=" .. shares.FIELDS }
  return shares.read(connection:ask("sshare", query), "sshare")
end

---@param arguments table
---@return integer? code
function M.run(arguments)
  local period = periods.enter(arguments)
  local model = proposal(arguments)
  local connection, facts = connections.for_site(model.site), model:facts()
  problem.check(facts or arguments.input and arguments.shares, model.failure, "ESLURM")
  local given = { algorithm = arguments.algorithm, half_life = half_life(arguments.half_life) }
  local options = { model = model, unit = common.one_unit(model, arguments.unit) }
  options.settings = fairshare.settings(facts, given)
  options.is_present = not period.to and not arguments.half_life
  options.period = fairshare.close(period, options.settings)
  options.associations = associations(connection, arguments.shares)
  options.usage_factors = facts and fairshare.usage_factors(connection) or {}
  local dump <close> = arguments.input and dumps.saved(arguments.input)
    or dumps.of_sacct(connection, period)
  options.dump = dump

  local report = fairshare.report(options)
  report.notes[#report.notes + 1] = dumps.privacy_note(facts, "jobs")
  report.notes[#report.notes + 1] = dumps.privacy_note(facts, "usage")
  if arguments.format == "json" then
    json.print(report)
  else
    accounting.print_fairshare(report)
  end
  common.say_remarks(report, dump.title)
  return report.damaged_rows > 0 and problem.EXIT.BAD_INPUT or problem.EXIT.FINE
end

return M
