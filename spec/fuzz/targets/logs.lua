-- The built-in parsers. The input's first line names one, and the rest is its log.
local json = require("tidemark.core").json
local logs = require "spec.parsers.logs"
local parsers = require "tidemark.parsers"
local shapes = require "spec.parsers.shapes"
local support = require "spec.fuzz.support"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.seeds = {
  "loadgen\naccuracy=76.000%, good=38000, total=50000\n{'rouge1': np.float64(38.8)}\nmAP=37.5%\n",
  [[
loadgen
:::MLLOG {"key": "loadgen_version", "value": "5.1.0 @ abc", "time_ms": 1, "metadata": {}}
:::MLLOG {"key": "effective_scenario", "value": "Offline", "time_ms": 1, "metadata": {}}
:::MLLOG {"key": "result_validity", "value": "VALID", "time_ms": 1, "metadata": {}}
:::MLLOG {"key": "result_samples_per_second", "value": 7.5, "time_ms": 1, "metadata": {}}
:::MLLOG {"key": "num_errors", "value": 0, "time_ms": 1, "metadata": {}}
]],
}
for _, name in ipairs(parsers.names()) do
  table.insert(M.seeds, name .. "\n" .. logs[name].text)
end
for _, shape in tables.sorted_pairs(shapes) do
  table.insert(M.seeds, shape.format .. "\n" .. shape.text)
end

function M.check(bytes)
  local name, log = bytes:match("^([%w_]*)\n?(.*)$")
  if not logs[name] then
    return
  end
  local options = name == "loadgen" and { model = "resnet50" } or nil
  local parsed = parsers.read(name, { support.write("log", log) }, options)
  assert(parsed.message or #parsed.metrics > 0, "passed without a value")
  for _, metric in ipairs(parsed.metrics) do
    assert(text.is_finite(metric.value), "a value is no number")
  end
  json.encode(parsed)
  return not parsed.is_unreadable
end

return M
