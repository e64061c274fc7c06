-- Running 100,000 trials would take minutes, so one is run and its lines of the journal are
-- repeated for the rest.
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.FILE = "/drivers/0002/journal.jsonl"
M.REPEATS = 100

local function sample_events(bench)
  local dir, events = bench.folder(), {}
  bench.time({ bench.tidemark, "run", bench.sweep(1), "--backend=local", "--dir", dir })
  for _, line in ipairs(text.split(assert(fs.read(dir .. M.FILE)), "\n")) do
    local event = json.decode(line)
    events[event.event] = event
  end
  return events
end

---@class RunShape
---@field points integer
---@field repeats? integer
---@field keys? integer  each trial then has a series of so many values
---@field array_size integer  the trials of each submission

---Writes the journal of a run anew.
---@param bench Bench
---@param dir string
---@param shape RunShape
---@param value_of? fun(point: integer): number
function M.write(bench, dir, shape, value_of)
  local sample, trials = sample_events(bench), shape.points * (shape.repeats or M.REPEATS)
  local metrics, lines = sample.verdict.detail.metrics, {}
  for index = 1, shape.keys or 1 do
    local key = shape.keys and { size = 8 * index } or {}
    metrics[index] = tables.merge(metrics[1], { better = "higher", key = key })
  end
  for first = 1, trials, shape.array_size do
    local last = math.min(first + shape.array_size - 1, trials)
    sample.submit.name, sample.submit.jobs = "sweep-0123abcd.2-" .. first, {}
    for id = first, last do
      table.insert(sample.submit.jobs, { id })
    end
    table.insert(lines, json.encode(sample.submit) .. "\n")
    for id = first, last do
      sample.verdict.trial = id
      sample.verdict.job = shape.array_size > 1 and ("%d_%d"):format(first, id - first) or nil
      for _, metric in ipairs(metrics) do
        metric.value = value_of and value_of((id - 1) % shape.points + 1) or 1
      end
      table.insert(lines, json.encode(sample.verdict) .. "\n")
    end
  end
  assert(fs.make_dirs(fs.dirname(dir .. M.FILE)))
  assert(fs.write(dir .. M.FILE, table.concat(lines)))
end

---@param bench Bench
---@param shape RunShape
---@param value_of? fun(point: integer): number
---@return string dir  of a finished run
function M.run(bench, shape, value_of)
  local dir = bench.folder()
  local recipe = bench.sweep(shape.points, "repeats = " .. (shape.repeats or M.REPEATS))
  require("tidemark.frontend.api.start").create(
    require("tidemark").load(recipe),
    { backend = "local", dir = dir, quiet = true }
  )
  M.write(bench, dir, shape, value_of)
  return dir
end

return M
