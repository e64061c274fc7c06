-- Prices the jobs in a dump and adds them up by group. The core reads the rows, and asks here once
-- for each shape of job.
local core = require "tidemark.core"
local dumps = require "tidemark.cost.accounting.dump"
local problem = require "tidemark.util.problem"
local shapes = require "tidemark.cost.shape"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_LISTED, MOST_UNITS, MOST_RATES = 100, 8, 4

---The dump's column for each field that a rule may read, apart from AllocTRES and the partition.
local COLUMN_OF = {
  qos = "qos",
  account = "account",
  user = "user",
  limit_seconds = "limit",
  seconds = "seconds",
  start = "start",
}

---@alias Pricing fun(job: JobShape, was_read: table<string, true>): Rate[]

---@class TotalsOptions
---@field dump Dump
---@field model CostModel  whose rules are used
---@field pricing? Pricing  by default the model's rates
---@field period Period
---@field by string[]
---@field decay? number

---@class UsageGroup: core.Sum
---@field values table<string, string>  of the options in `by`; absent where the cell is empty
---@field amounts Cost  of the jobs that could be priced

---@class UsageTotals
---@field groups UsageGroup[]
---@field damaged { line: integer, message: string }[]  the first few
---@field damaged_rows integer
---@field running integer
---@field has_gpus boolean  some job has a GPU
---@field notes string[]

---@class DumpReader  the state of one pass over a dump
---@field options TotalsOptions
---@field totals UsageTotals
---@field positions? table<string, integer>
---@field units (string|integer)[]  names by number, and numbers by name
---@field gpu_types (string|integer)[]  likewise
---@field noted table<string, true>
local DumpReader = {}
DumpReader.__index = DumpReader

---@param names table
---@param name string
---@return integer
local function number_of(names, name)
  if not names[name] then
    table.insert(names, name)
    names[name] = #names
  end
  return names[name]
end

---@param cause string  each is noted once
---@param note string
function DumpReader:note_once(cause, note)
  if not self.noted[cause] and #self.totals.notes < MOST_LISTED then
    self.noted[cause] = true
    table.insert(self.totals.notes, text.printable(note))
  end
end

---@param column string
---@param purpose string
function DumpReader:need(column, purpose)
  if not self.positions[column] then
    local why = ("%s needs the column %s"):format(purpose, core.accounts.titles[column])
    dumps.refuse(self.options.dump.title, why)
  end
end

function DumpReader:check_columns()
  local options = self.options
  for _, name in ipairs(options.by) do
    if name ~= "gpu_type" then
      self:need(name, "grouping by " .. name)
    end
  end
  if options.period.from or options.period.to then
    self:need("start", "a period")
  end
  for _, rule in ipairs(options.model.rules) do
    if rule.partitions then
      self:need("partition", "a rule for a partition")
    end
    if rule.from then
      self:need("start", "a rule with a date")
    end
  end
end

---@param rate Rate
---@return core.JobRunRate
function DumpReader:rate_for_core(rate)
  local rule = rate.rule
  if rate.is_recorded then
    local note = "Some jobs count at their recorded `billing=`, a whole number, since today's "
    self:note_once("recorded", note .. "weights are not known or do not give it.")
  end
  local unit = number_of(self.units, rule.unit)
  if unit > MOST_UNITS then
    problem.usage("a report can have at most %d units of cost", MOST_UNITS)
  end
  return {
    unit = unit,
    per_hour = rate.per_hour,
    least_seconds = rule.least_seconds,
    least_amount = rule.least_amount,
  }
end

---@param job JobShape
---@param price core.JobRunPrice  gains its rates, if they are known
---@param line integer
function DumpReader:add_rates(job, price, line)
  local options, was_read = self.options, {}
  local rates, failure = problem.attempt(options.pricing, job, was_read)
  for field in pairs(was_read) do
    local column = COLUMN_OF[field]
    if column and column ~= "seconds" then
      self:need(column, "a rule that reads " .. field)
    end
    price.columns[#price.columns + 1] = column
  end
  price.reads_gpus = was_read.gpus or was_read.gpu_types or was_read.gpu_type
  if not rates then
    local note = "Some jobs have no cost, first at %s:%d: %s."
    self:note_once(failure.message, note:format(options.dump.title, line, failure.message))
  elseif #rates > MOST_RATES then
    problem.usage("a job can be charged in at most %d units", MOST_RATES)
  end
  price.rates = rates
    and tables.map(rates, function(rate)
      return self:rate_for_core(rate)
    end)
end

---@param job_run core.JobRun
---@return core.JobRunPrice? price, string? damage
function DumpReader:price_of(job_run)
  local job, message = shapes.from_tres(job_run.tres)
  if not job then
    return nil, "its AllocTRES cannot be read: " .. message
  end
  local limit = job_run.limit and core.slurm.duration(job_run.limit)
  for _, field in ipairs({ "partition", "qos", "account", "user", "start", "seconds" }) do
    job[field] = job_run[field]
  end
  job.limit_seconds = text.is_finite(limit) and limit or nil
  self.totals.has_gpus = self.totals.has_gpus or job.gpus > 0
  local why = self.options.model:forget_unrecorded_gpus(job)
  if why then
    self:note_once(why, ("GPUs are not known: %s."):format(why))
  end
  local gpu_type = job.gpu_type or (job.gpus or 0) > 0 and "untyped"
  local price = { cpus = job.cpus, gpus = job.gpus, columns = { "tres", "partition" } }
  price.gpu_type = gpu_type and number_of(self.gpu_types, gpu_type) or nil
  self:add_rates(job, price, job_run.line)
  return price
end

---@param groups core.Sum[]
function DumpReader:name_groups(groups)
  local by = self.options.by
  local format = table.concat(tables.map(by, function(name)
    return name == "gpu_type" and "i" or "z"
  end))
  for _, group in ipairs(groups) do
    ---@cast group UsageGroup
    local cells = { format:unpack(group.key) }
    group.values, group.amounts = {}, {}
    for index, name in ipairs(by) do
      local value = cells[index]
      if name == "gpu_type" then
        value = self.gpu_types[value]
      end
      group.values[name] = value ~= "" and value or nil
    end
    for unit, amount in pairs(group.cost) do
      group.amounts[self.units[unit]] = amount
    end
  end
end

---@return core.TallyOptions
function DumpReader:options_for_core()
  local options, totals = self.options, self.totals
  local for_core = { from = options.period.from, to = options.period.to, by = options.by }
  for_core.decay = options.decay
  for_core.dates = tables.keys(tables.set(tables.map(options.model.rules, tables.field("from"))))

  function for_core.on_header(line, number)
    local layout = dumps.layout(options.dump, line, number)
    if layout then
      self.positions = layout.positions
      self:check_columns()
    end
    return layout
  end

  function for_core.on_shape(job_run)
    return self:price_of(job_run)
  end

  function for_core.on_damage(line, message)
    totals.damaged_rows = totals.damaged_rows + 1
    if totals.damaged_rows <= MOST_LISTED then
      table.insert(totals.damaged, { line = line, message = text.printable(message) })
    end
  end

  return for_core
end

---@param options TotalsOptions
---@return UsageTotals
function M.run(options)
  local function model_rates(job, was_read)
    return options.model:rates(job, was_read)
  end
  local totals = { damaged = {}, damaged_rows = 0, has_gpus = false, notes = {} }
  local reader =
    setmetatable({ totals = totals, units = {}, gpu_types = {}, noted = {} }, DumpReader)
  reader.options = tables.merge({ pricing = model_rates }, options)
  local outcome, message = core.accounts.tally(options.dump.path, reader:options_for_core())
  outcome = problem.check(outcome, message, "EUSAGE")
  if not reader.positions then
    dumps.refuse(options.dump.title, "it has no header with JobID")
  elseif not outcome.is_ended then
    reader:note_once("cut", "The dump's last line has no end, so the dump may be cut short.")
  end
  reader:name_groups(outcome.groups)
  totals.groups, totals.running = outcome.groups, outcome.running
  return totals
end

---@param totals { damaged: table[], damaged_rows: integer }
---@param title string  of the dump
---@return string[] lines
function M.describe_damage(totals, title)
  local lines = tables.map(totals.damaged, function(row)
    return ("%s:%d: %s"):format(text.printable(title), row.line, row.message)
  end)
  if totals.damaged_rows > 0 then
    local rows = text.plural(totals.damaged_rows, "damaged row")
    lines[#lines + 1] = ("INCOMPLETE: the figures leave out %s."):format(rows)
  end
  return lines
end

return M
