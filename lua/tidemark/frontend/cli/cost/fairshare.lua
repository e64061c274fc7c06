local common = require "tidemark.frontend.cli.cost.common"
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local cost_fields = require "tidemark.recipe.fields.cost"
local dumps = require "tidemark.cost.accounting.dump"
local fairshare = require "tidemark.cost.accounting.fairshare"
local flags = require "tidemark.frontend.cli.flags"
local grid = require "tidemark.util.grid"
local loader = require "tidemark.recipe.loader"
local models = require "tidemark.cost.model"
local origin = require "tidemark.recipe.lua.origin"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local shares = require "tidemark.cost.accounting.shares"
local terminal = require "tidemark.util.terminal"
local text_file = require "tidemark.util.formats.text_file"
local units = require "tidemark.util.units"

local M = { summary = "Everyone's fair share under today's charges, beside proposed ones." }

M.examples = [[
  tidemark cost fairshare --weights CPU=1,GRES/gpu=10
  tidemark cost fairshare --site proposal.lua --algorithm classic --half-life 14d]]

---@param parser any
function M.declare(parser)
  parser
    :option("--weights", "The proposal, as TRESBillingWeights; by default the site's cost rules.")
    :argname("TEXT")
  common.site_flag(parser)
  parser:option("--unit", "Which of the rules' units fair share would count."):argname("UNIT")
  parser:option("--algorithm", "By default the cluster's."):choices({ "fair-tree", "classic" })
  parser
    :option("--half-life", "Of usage, as 7d; 0 is none. By default the cluster's.")
    :argname("TIME")
  common.period_flags(parser, "ten half-lives back")
  parser:option("--input", "A saved output of sacct, in place of asking it."):argname("FILE")
  parser:option("--shares", "A saved output of `sshare -aP`, likewise."):argname("FILE")
  flags.format(parser, { "table", "json" })
end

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

local function as_table(report)
  local rows, null = report.associations, core.json.null
  local function column(title, format, value_of)
    local made = grid.column(title, rows, function(row)
      return value_of(row) ~= null and format(value_of(row)) or nil
    end)
    made.is_numeric = true
    return made
  end
  local function percent(share)
    return ("%.1f%%"):format(100 * share)
  end
  local function factor(value)
    return ("%.4f"):format(value)
  end
  local function side_column(title, format, side, field)
    return column(title, format, function(row)
      return row[side][field]
    end)
  end
  return grid.render({
    grid.column("account, user", rows, function(row)
      local partition = row.partition ~= null and (" (%s)"):format(row.partition) or ""
      return (" "):rep(row.depth) .. (row.user ~= null and row.user or row.account) .. partition
    end),
    column("due", percent, function(row)
      return row.target
    end),
    side_column("usage today", percent, "today", "usage_share"),
    side_column("proposed", percent, "proposed", "usage_share"),
    side_column("fair share today", factor, "today", "fair_share"),
    side_column("proposed", factor, "proposed", "fair_share"),
    side_column("sshare", factor, "sshare", "fair_share"),
  }, #rows)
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
    common.emit_json(report)
  else
    terminal.emit(as_table(report))
    local seconds = report.half_life_seconds
    local decay = seconds > 0 and ("a half-life of %g days"):format(seconds / 86400) or "no decay"
    terminal.say(("By the %s algorithm, with %s."):format(report.algorithm, decay))
  end
  common.say_remarks(report, dump.title)
  return report.damaged_rows > 0 and problem.EXIT.BAD_INPUT or problem.EXIT.FINE
end

return M
