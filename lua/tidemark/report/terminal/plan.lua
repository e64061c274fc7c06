-- What `plan` prints and `tm.plan` returns: the points, their flags for sbatch and their cost.
local RELATIONS = require "tidemark.recipe.suite.relations"
local backend = require "tidemark.backend"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local plans = require "tidemark.plan"
local point_table = require "tidemark.plan.point_table"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

local PLACES = { ["local"] = "this machine", slurm = "Slurm" }

---@class PointView: PointDescription
---@field predicted? number
---@field max_cost? Cost
---@field sbatch? string[]
---@field skipped? string
---@field failure? string

---@class PlanView
---@field format integer
---@field name string
---@field backend string
---@field repeats integer  with `precision`, the most
---@field precision? Precision
---@field warmup integer
---@field builds integer
---@field trials integer  that will run
---@field points PointView[]
---@field members? table[]  of a suite
---@field searches table[]
---@field references? { with: integer, without: integer }  how many points have one
---@field max_cost? Cost  absent if it is not known
---@field max_cost_with_overrun? Cost
---@field cost_notes string[]
---@field notes string[]

---@class Preview  a plan with its prices
---@field plan Plan
---@field estimate Estimate
---@field flags? table<Request, string[]>  for sbatch, if the backend has a scheduler
local Preview = {}
Preview.__index = Preview

---@param plan Plan
---@return integer
local function count_trials(plan)
  local count = 0
  for _, part in ipairs(plans.parts(plan)) do
    local points = point_table.count(part.points, function(kind)
      return not (kind.skip or kind.search and kind.search.role == "spare")
    end)
    count = count + points * part.policy.repeats
  end
  return count
end

---@param rules MemberRules
local function member_view(rules)
  local view = { id = rules.id, repeats = rules.policy.repeats, warmup = rules.policy.warmup }
  view.precision = rules.policy.precision
  for _, relation in ipairs(RELATIONS) do
    view[relation] = rules[relation]
  end
  return view
end

---@param member table
---@return string? line
local function describe_order(member)
  local clauses = tables.map(RELATIONS, function(relation)
    local ids = member[relation]
    return ids[1] and ("%s %s"):format(relation, table.concat(ids, ", "))
  end)
  return clauses[1] and text.printable(("  %s: %s"):format(member.id, table.concat(clauses, "; ")))
end

---@param part Plan|MemberPlan
---@return table? view
local function search_view(part)
  local rules = part.policy.search
  return rules
    and {
      member = part.member,
      method = rules.method,
      seed = rules.seed,
      steps = rules.steps,
      candidates = rules.candidates,
    }
end

---@param search table
---@return string line
local function describe_search(search)
  local line = "  %s%s search: measures %d of %s"
  local who = search.member and text.printable(search.member) .. ": " or ""
  return line:format(who, search.method, search.steps, text.plural(search.candidates, "point"))
end

---@param counts ReferenceCounts
---@return string line
local function describe_references(counts)
  local all = text.plural(counts.with + counts.without, "point")
  local line = ("  references: for %d of %s"):format(counts.with, all)
  if counts.with == 0 or counts.without == 0 then
    return line
  end
  local example = counts.without > 1 and ("%d, such as %s"):format(counts.without, counts.example)
  return text.printable(("%s; none for %s"):format(line, example or counts.example))
end

---@param plan Plan
---@return string
function M.summary(plan)
  local members, policy = tables.map(plan.members or {}, member_view), plan.policy
  local parts = { text.plural(#plan.points, "point"), text.plural(count_trials(plan), "trial") }
  if policy.precision or tables.any(members, tables.field("precision")) then
    parts[2] = "up to " .. parts[2]
  end
  if policy.warmup > 0 then
    parts[#parts + 1] = text.plural(policy.warmup, "warm-up") .. " a point"
  end
  local builds = #plan.builds - #tables.filter(plan.builds, tables.field("skip"))
  if builds > 0 then
    parts[#parts + 1] = text.plural(builds, "build")
  end
  local where = PLACES[plan.backend] or plan.backend
  local head = ("%s: %s, on %s"):format(text.printable(plan.name), table.concat(parts, ", "), where)
  local lines = tables.extend({ head }, tables.map(members, describe_order))
  lines[#lines + 1] = plan.reference_counts and describe_references(plan.reference_counts)
  local searches = tables.map(plans.parts(plan), search_view)
  return table.concat(tables.extend(lines, tables.map(searches, describe_search)), "\n")
end

---A preview asks Slurm for the prices, if the plan runs there or has a budget.
---@param plan Plan
---@param budget? GivenBudget
---@return Preview
function M.preview(plan, budget)
  local estimate = { notes = {} }
  if plan.backend == "slurm" or budget then
    estimate = require("tidemark.cost.estimate").of(plan, budget)
  end
  local flags_of = backend.get(plan.backend).flags
  local flags = flags_of
    and tables.memo(function(request)
      return array(flags_of(request))
    end)
  return setmetatable({ plan = plan, estimate = estimate, flags = flags }, Preview)
end

---@param point PlannedPoint
---@return string[]?
function Preview:sbatch(point)
  return self.flags and point.request and self.flags[point.request] or nil
end

---@param point PlannedPoint
---@return Cost?
function Preview:max_cost(point)
  local groups = not point.skip and self.estimate.groups
  local by_request = groups and groups[point.shares_allocation or false] --[[@as table]]
  local priced = by_request and by_request[point.request]
  return priced and priced.max_cost or nil
end

---@param preview Preview
---@param kinds PlannedPoint[]
---@return Column cost, Column sbatch
local function slurm_columns(preview, kinds)
  local points = preview.flags and kinds or {}
  local price = tables.memo(function(cost)
    return require("tidemark.util.amounts").format(cost)
  end)
  local words = tables.memo(function(flags)
    return table.concat(flags, " ")
  end)
  local costs = grid.column("highest cost", points, function(point)
    local cost = preview:max_cost(point)
    return cost and price[cost]
  end)
  local flags = grid.column("sbatch", points, function(point)
    local given = preview:sbatch(point)
    return given and given[1] and words[given]
  end)
  costs.is_whole, flags.is_whole = true, true
  return costs, flags
end

local function prediction(point)
  return point.search and point.search.predicted
end

local function why_skipped(point)
  return point.failure and "it fails; see below" or point.skip
end

---@param as_markdown? boolean
---@param write? fun(piece: string)  gets a long table in pieces, all but the last
---@return string rest  of the table
function Preview:table(as_markdown, write)
  if self.plan.recipe.is_library and self.plan.parts[2] and not as_markdown then
    return require("tidemark.report.terminal.library_plan").text(self)
  end
  local points = point_table.of(self.plan.points)
  local kinds = point_table.kinds(points)
  local cost, flags = slurm_columns(self, kinds)
  local predicted = tabulate.column(kinds, { "predicted", prediction, number = grid.number })
  local why = self.plan.recipe.is_library and why_skipped or "skip"
  local skipped = tabulate.column(kinds, { "skipped", why, is_whole = true })
  local columns = { { title = "point", cells = points.ids, is_key = true } }
  tables.extend(columns, tabulate.by_row(tabulate.places(kinds), points.kinds))
  tables.extend(columns, tabulate.telling(tabulate.stored(points.params), #points))
  tables.extend(
    columns,
    tabulate.by_row(tabulate.filled({ cost, predicted, flags, skipped }), points.kinds)
  )
  return grid.render(columns, #points, as_markdown, write)
end

---@return string[] lines  that follow the table
function Preview:remarks()
  local lines = tables.extend({ M.summary(self.plan) }, self.plan.notes)
  tables.extend(lines, (self.plan.reference_counts or {}).remarks)
  return tables.extend(lines, self.estimate.notes)
end

---@param complete? fun(view: table): table  gets the fields that points of one kind share
---@return PointView[] views  each valid until the next is read
function Preview:points(complete)
  return point_table.mapped(self.plan.points, function(kind)
    local view = {
      member = kind.member,
      nodes = kind.nodes,
      predicted = prediction(kind),
      max_cost = self:max_cost(kind),
      sbatch = self:sbatch(kind),
      [kind.failure and "failure" or "skipped"] = kind.skip,
    }
    return complete and complete(view) or view
  end)
end

---@param points? table  in place of the list of all points' views
---@return PlanView
function Preview:data(points)
  local plan, counts = self.plan, self.plan.reference_counts
  points = points or array(tables.map(self:points(), tables.merge))
  local function as_text()
    return self:table() .. "\n" .. table.concat(self:remarks(), "\n")
  end
  return setmetatable({
    format = 1,
    name = plan.name,
    backend = plan.backend,
    repeats = plan.policy.repeats,
    precision = plan.policy.precision,
    warmup = plan.policy.warmup,
    builds = #plan.builds,
    trials = count_trials(plan),
    members = plan.members and array(tables.map(plan.members, member_view)),
    searches = array(tables.map(plans.parts(plan), search_view)),
    points = points,
    references = counts and { with = counts.with, without = counts.without },
    max_cost = self.estimate.max_cost,
    max_cost_with_overrun = self.estimate.with_overrun,
    notes = array(plan.notes),
    cost_notes = array(self.estimate.notes),
  }, { __name = "tm.plan", __tostring = as_text })
end

return M
