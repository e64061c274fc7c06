-- Running 100,000 trials would take minutes, so one is run and its lines of the journal are
-- repeated for the rest.
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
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

---@param bench Bench
---@param points integer
---@param array_size integer  the trials of each submission
---@param value_of? fun(point: integer): number
---@return string dir  of a finished run
function M.run(bench, points, array_size, value_of)
  local dir, sample, lines = bench.folder(), sample_events(bench), {}
  local recipe = require("tidemark").load(bench.sweep(points, "repeats = " .. M.REPEATS))
  require("tidemark.frontend.api.start").create(
    recipe,
    { backend = "local", dir = dir, quiet = true }
  )
  local metric = sample.verdict.detail.metrics[1]
  metric.better = "higher"
  for first = 1, points * M.REPEATS, array_size do
    sample.submit.name, sample.submit.jobs = "sweep-0123abcd.2-" .. first, {}
    for id = first, first + array_size - 1 do
      table.insert(sample.submit.jobs, { id })
    end
    table.insert(lines, json.encode(sample.submit) .. "\n")
    for id = first, first + array_size - 1 do
      sample.verdict.trial = id
      sample.verdict.job = array_size > 1 and ("%d_%d"):format(first, id - first) or nil
      metric.value = value_of and value_of((id - 1) % points + 1) or 1
      table.insert(lines, json.encode(sample.verdict) .. "\n")
    end
  end
  assert(fs.make_dirs(fs.dirname(dir .. M.FILE)))
  assert(fs.write(dir .. M.FILE, table.concat(lines)))
  return dir
end

return M
