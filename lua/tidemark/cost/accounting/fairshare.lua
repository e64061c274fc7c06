-- Computes fair share from the same jobs under today's prices and proposed ones: `cost fairshare`.
local billing = require "tidemark.cost.billing"
local core = require "tidemark.core"
local inventory = require "tidemark.backend.slurm.inventory"
local models = require "tidemark.cost.model"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local shares = require "tidemark.cost.accounting.shares"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local usage_totals = require "tidemark.cost.accounting.totals"

local M = {}

local SIDES = { "today", "proposed" }
local HOUR = 3600

---This is ln 2, rounded as Slurm rounds it.
local DECAY_PER_HALF_LIFE = 0.693

---Usage from before this many half-lives has less than a thousandth of its weight left.
local HALF_LIVES = 10

---A note is given if the jobs differ from sshare by more than this share of the whole usage.
local TOLERANCE = 0.05

---@class ShareSettings
---@field algorithm "fair-tree"|"classic"
---@field half_life number  seconds; 0 for no decay
---@field dampening number

---@param facts? BillingFacts
---@param given { algorithm?: string, half_life?: number }
---@return ShareSettings
function M.settings(facts, given)
  if not facts and not (given.algorithm and given.half_life) then
    problem.usage("Slurm could not be asked for its settings; give --algorithm and --half-life")
  end
  local settings = facts and facts.settings or {}
  local flags = billing.priority_flags(settings)
  if flags.DEPTH_OBLIVIOUS and not given.algorithm then
    problem.usage("PriorityFlags has DEPTH_OBLIVIOUS, which is not modelled; choose an --algorithm")
  end
  return {
    algorithm = given.algorithm or flags.NO_FAIR_TREE and "classic" or "fair-tree",
    half_life = given.half_life or core.slurm.duration(settings.PriorityDecayHalfLife or "") or 0,
    dampening = tonumber(settings.FairShareDampeningFactor) or 1,
  }
end

---@param period Period  changed in place
---@param settings ShareSettings
---@return Period period
function M.close(period, settings)
  if not period.from and settings.half_life == 0 then
    problem.usage("usage does not decay here, so give --since: the last time that it was reset")
  end
  period.to = period.to or os.time() + 1
  period.from = period.from or math.max(1, period.to - math.ceil(HALF_LIVES * settings.half_life))
  return period
end

---@param connection Connection
---@return table<string, number> factors  by QOS; those that are not 1
function M.usage_factors(connection)
  local factors = {}
  for _, row in ipairs(inventory.sacctmgr(connection, { "qos" }, { "Name", "UsageFactor" })) do
    local factor = tonumber(row.UsageFactor)
    if row.Name and factor ~= 1 then
      factors[row.Name] = factor
    end
  end
  return factors
end

---@class FairShareOptions
---@field dump Dump
---@field period Period
---@field model CostModel  the proposal
---@field unit string  of the proposal's rules, the one that fair share would count
---@field associations core.Association[]
---@field settings ShareSettings
---@field usage_factors table<string, number>
---@field is_present boolean  sshare's figures are for the end of the period

---@param options FairShareOptions
---@return Pricing
local function both_prices(options)
  local facts = options.model:facts()
  local today = models.new({}, function()
    return problem.check(facts, options.model.failure, "ESLURM")
  end)
  return function(job, was_read)
    local factor = 1
    if next(options.usage_factors) then
      was_read.qos, factor = true, options.usage_factors[job.qos] or 1
    end
    local present = today:rates(job, was_read)[1]
    local proposed = tables.find(options.model:rates(job, was_read), function(rate)
      return rate.rule.unit == options.unit
    end)
    if not proposed then
      local message = "no proposed rule in %s holds for the partition %s"
      problem.raise("EUNKNOWN", message:format(options.unit, job.partition))
    end
    ---@cast proposed -nil
    -- Fair share grows with time alone, so a rule's minimum has no part in it.
    return {
      tables.merge(present, { rule = { unit = "today" }, per_hour = present.per_hour * factor }),
      { rule = { unit = "proposed" }, per_hour = proposed.per_hour * factor },
    }
  end
end

local function key_of(account, user, partition)
  return text.canonical({ account or "", user or "", partition or "" })
end

---@param associations core.Association[]
---@param totals UsageTotals
---@return table<string, UsageOf> usage  by side, in Slurm's measure: rate × seconds
local function usage_by_side(associations, totals)
  local by_key, usage, without_account = {}, { today = {}, proposed = {} }, 0
  for _, association in ipairs(associations) do
    by_key[key_of(association.account, association.user, association.partition)] = association
    usage.today[association], usage.proposed[association] = 0, 0
  end
  for _, group in ipairs(totals.groups) do
    local account, user = group.values.account, group.values.user
    local association = by_key[key_of(account, user, group.values.partition)]
      or by_key[key_of(account, user)]
      or by_key[key_of(account)]
    without_account = without_account + (association and 0 or group.jobs)
    while association do
      for _, side in ipairs(SIDES) do
        usage[side][association] = usage[side][association] + group.amounts[side] * HOUR
      end
      association = association.parent
    end
  end
  if without_account > 0 then
    local note = "Left out, since their accounts are gone: %s."
    table.insert(totals.notes, note:format(text.plural(without_account, "job")))
  end
  return usage
end

---@param associations core.Association[]
---@param usage UsageOf
---@return string? note  if the jobs do not explain what sshare shows
local function disagreement(associations, usage)
  local whole = math.max(usage[associations[1]], associations[1].raw_usage or 0)
  for _, association in ipairs(associations) do
    local raw = association.raw_usage
    if raw and math.abs(usage[association] - raw) > math.max(1, TOLERANCE * whole) then
      local note = "sshare has a usage of %.0f for %s, and the jobs give %.0f. Usage may have been "
        .. "reset, the period may be too short, or sshare has yet to count running jobs."
      local name = text.printable(association.user or association.account)
      return note:format(raw, name, usage[association])
    end
  end
end

---@param options FairShareOptions
---@param usage UsageOf
---@return fun(association: core.Association): table
local function share_of(options, usage)
  local root, settings = options.associations[1], options.settings
  local factors = settings.algorithm == "classic"
      and shares.classic(root, usage, settings.dampening)
    or shares.fair_tree(options.associations, usage)
  return function(association)
    return {
      usage = usage[association],
      usage_share = usage[root] > 0 and usage[association] / usage[root] or 0,
      fair_share = factors[association] or core.json.null,
    }
  end
end

---@param options FairShareOptions
---@return UsageTotals
local function totals_of(options)
  local half_life = options.settings.half_life
  local by = { "account", "user" }
  by[3] = tables.find(options.associations, tables.field("partition")) and "partition"
  local totals = usage_totals.run({
    dump = options.dump,
    model = options.model,
    pricing = both_prices(options),
    period = options.period,
    by = by,
    decay = half_life > 0 and DECAY_PER_HALF_LIFE / half_life or nil,
  })
  for _, group in ipairs(totals.groups) do
    local doubts_gpus = group.reads_gpus and not totals.has_gpus and not options.model:facts()
    if group.unpriced > 0 or doubts_gpus then
      -- One job without a price would change everybody's share.
      local why = doubts_gpus and "No job has a GPU; is gres/gpu in AccountingStorageTRES?"
      why = why or table.concat(totals.notes, "\n")
      problem.raise("EUNKNOWN", "fair share needs the price of every job. " .. why)
    end
  end
  return totals
end

---@param options FairShareOptions
---@return table report
function M.report(options)
  local totals, null, array = totals_of(options), core.json.null, core.json.array
  local usage = usage_by_side(options.associations, totals)
  local today, proposed = share_of(options, usage.today), share_of(options, usage.proposed)
  local targets = shares.targets(options.associations[1])
  local rows = tables.map(options.associations, function(association)
    return {
      account = association.account,
      user = association.user or null,
      partition = association.partition or null,
      depth = association.depth,
      shares = association.shares or null,
      target = targets[association] or null,
      sshare = {
        usage = association.raw_usage or null,
        fair_share = association.fair_share or null,
      },
      today = today(association),
      proposed = proposed(association),
    }
  end)
  totals.notes[#totals.notes + 1] = options.is_present
      and disagreement(options.associations, usage.today)
    or nil
  return tables.merge(periods.view(options.period), {
    format = 1,
    algorithm = options.settings.algorithm,
    half_life_seconds = options.settings.half_life,
    associations = array(rows),
    damaged = array(totals.damaged),
    damaged_rows = totals.damaged_rows,
    notes = array(totals.notes),
  })
end

return M
