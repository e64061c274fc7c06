-- Prices the jobs in a dump and adds them up by group. The core reads the rows, and asks here once
-- for each shape of job.
local core = require "tidemark.core"
local header = require "tidemark.cost.accounting.header"
local problem = require "tidemark.util.problem"
local shapes = require "tidemark.cost.shape"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_LISTED, MOST_UNITS, MOST_RATES = 100, 8, 4

---The columns behind what a rule may read, beside AllocTRES and the partition.
local COLUMN_OF = {
  qos = "qos",
  account = "account",
  user = "user",
  limit_seconds = "limit",
  seconds = "seconds",
  start = "start",
}

---@alias Pricing fun(job: JobShape, was_read: table<string, true>): Rate[]

---@class TallyOrder
---@field dump Dump
---@field model CostModel  whose rules are used
---@field pricing? Pricing  by default the model's rates
---@field period Period
---@field by string[]
---@field decay? number

---@class Group: core.Sum
---@field values table<string, string>  of the order's `by`; absent where the cell is empty
---@field amounts Cost  of the stays that could be priced

---@class Tally
---@field groups Group[]
---@field damaged { line: integer, message: string }[]  the first few
---@field damaged_rows integer
---@field running integer
---@field has_gpus boolean  some job has
---@field notes string[]

---@class Reading  a tally while it is made
---@field order TallyOrder
---@field tally Tally
---@field positions? table<string, integer>
---@field units (string|integer)[]  names by number, and numbers by name
---@field gpu_types (string|integer)[]  likewise
---@field noted table<string, true>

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

---@param reading Reading
---@param cause string  each is noted once
---@param note string
local function note_once(reading, cause, note)
  if not reading.noted[cause] and #reading.tally.notes < MOST_LISTED then
    reading.noted[cause] = true
    table.insert(reading.tally.notes, text.printable(note))
  end
end

---@param reading Reading
---@param column string
---@param purpose string
local function need(reading, column, purpose)
  if not reading.positions[column] then
    local why = ("%s needs the column %s"):format(purpose, header.TITLES[column])
    header.refuse(reading.order.dump.title, why)
  end
end

---@param reading Reading
local function check_columns(reading)
  local order = reading.order
  for _, name in ipairs(order.by) do
    if name ~= "gpu_type" then
      need(reading, name, "grouping by " .. name)
    end
  end
  if order.period.from or order.period.to then
    need(reading, "start", "a period")
  end
  for _, rule in ipairs(order.model.rules) do
    if rule.partitions then
      need(reading, "partition", "a rule for a partition")
    end
    if rule.from then
      need(reading, "start", "a rule with a date")
    end
  end
end

---@param reading Reading
---@param rate Rate
---@return core.StayRate
local function rate_for_core(reading, rate)
  local rule = rate.rule
  if rate.is_recorded then
    local note = "Some jobs count at their recorded `billing=`, a whole number, since today's "
    note_once(reading, "recorded", note .. "weights are not known or do not give it.")
  end
  local unit = number_of(reading.units, rule.unit)
  if unit > MOST_UNITS then
    problem.usage("a report can have at most %d units of cost", MOST_UNITS)
  end
  local least_seconds, least_amount = rule.least_seconds, rule.least_amount
  return {
    unit = unit,
    per_hour = rate.per_hour,
    least_seconds = least_seconds,
    least_amount = least_amount,
  }
end

---@param reading Reading
---@param job JobShape
---@param price core.StayPrice  gains its rates, if they are known
---@param line integer
local function add_rates(reading, job, price, line)
  local order, was_read = reading.order, {}
  local rates, failure = problem.attempt(order.pricing, job, was_read)
  for field in pairs(was_read) do
    local column = COLUMN_OF[field]
    if column and column ~= "seconds" then
      need(reading, column, "a rule that reads " .. field)
    end
    price.columns[#price.columns + 1] = column
  end
  price.reads_gpus = was_read.gpus or was_read.gpu_types or was_read.gpu_type
  if not rates then
    local note = "Some jobs have no cost, first at %s:%d: %s."
    note_once(reading, failure.message, note:format(order.dump.title, line, failure.message))
  elseif #rates > MOST_RATES then
    problem.usage("a job can be charged in at most %d units", MOST_RATES)
  end
  price.rates = rates
    and tables.map(rates, function(rate)
      return rate_for_core(reading, rate)
    end)
end

---@param reading Reading
---@param stay core.Stay
---@return core.StayPrice? price, string? damage
local function price_of(reading, stay)
  local job, message = shapes.from_tres(stay.tres)
  if not job then
    return nil, "its AllocTRES cannot be read: " .. message
  end
  local limit = stay.limit and core.slurm.duration(stay.limit)
  job.partition, job.qos, job.account, job.user = stay.partition, stay.qos, stay.account, stay.user
  job.start, job.seconds = stay.start, stay.seconds
  job.limit_seconds = text.is_finite(limit) and limit or nil
  reading.tally.has_gpus = reading.tally.has_gpus or job.gpus > 0
  local gap = reading.order.model:doubt_gpus(job)
  if gap then
    note_once(reading, gap, ("GPUs are not known: %s."):format(gap))
  end
  local gpu_type = job.gpu_type or (job.gpus or 0) > 0 and "untyped"
  local price = { cpus = job.cpus, gpus = job.gpus, columns = { "tres", "partition" } }
  price.gpu_type = gpu_type and number_of(reading.gpu_types, gpu_type) or nil
  add_rates(reading, job, price, stay.line)
  return price
end

---@param reading Reading
---@param groups core.Sum[]
local function name_groups(reading, groups)
  local by = reading.order.by
  local format = table.concat(tables.map(by, function(name)
    return name == "gpu_type" and "i" or "z"
  end))
  for _, group in ipairs(groups) do
    ---@cast group Group
    local cells = { format:unpack(group.key) }
    group.values, group.amounts = {}, {}
    for index, name in ipairs(by) do
      local value = cells[index]
      if name == "gpu_type" then
        value = reading.gpu_types[value]
      end
      group.values[name] = value ~= "" and value or nil
    end
    for unit, amount in pairs(group.cost) do
      group.amounts[reading.units[unit]] = amount
    end
  end
end

---@param reading Reading
---@return core.TallyOptions
local function options_for_core(reading)
  local order, tally = reading.order, reading.tally
  local options = { from = order.period.from, to = order.period.to, by = order.by }
  options.decay = order.decay
  options.dates = tables.keys(tables.set(tables.map(order.model.rules, tables.field("from"))))

  function options.on_header(line, number)
    local layout = header.read(line, number, order.dump.title)
    if layout then
      reading.positions = layout.positions
      check_columns(reading)
    end
    return layout
  end

  function options.on_shape(stay)
    return price_of(reading, stay)
  end

  function options.on_damage(line, message)
    tally.damaged_rows = tally.damaged_rows + 1
    if tally.damaged_rows <= MOST_LISTED then
      table.insert(tally.damaged, { line = line, message = text.printable(message) })
    end
  end

  return options
end

---@param order TallyOrder
---@return Tally
function M.run(order)
  local function model_rates(job, was_read)
    return order.model:rates(job, was_read)
  end
  local tally = { damaged = {}, damaged_rows = 0, has_gpus = false, notes = {} }
  local reading = { tally = tally, units = {}, gpu_types = {}, noted = {} }
  reading.order = tables.merge({ pricing = model_rates }, order)
  local outcome, message = core.accounts.tally(order.dump.path, options_for_core(reading))
  outcome = problem.check(outcome, message, "EUSAGE")
  if not reading.positions then
    header.refuse(order.dump.title, "it has no header with JobID")
  elseif not outcome.is_ended then
    note_once(reading, "cut", "The dump's last line has no end, so the dump may be cut short.")
  end
  name_groups(reading, outcome.groups)
  tally.groups, tally.running = outcome.groups, outcome.running
  return tally
end

---@param tally { damaged: table[], damaged_rows: integer }
---@param title string  of the dump
---@return string[] lines
function M.describe_damage(tally, title)
  local lines = tables.map(tally.damaged, function(row)
    return ("%s:%d: %s"):format(text.printable(title), row.line, row.message)
  end)
  if tally.damaged_rows > 0 then
    local rows = text.plural(tally.damaged_rows, "damaged row")
    lines[#lines + 1] = ("INCOMPLETE: the figures leave out %s."):format(rows)
  end
  return lines
end

return M
