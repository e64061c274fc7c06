-- The small grammars of recipes, sites and flags.
local budget = require "tidemark.cost.budget"
local calendar = require "tidemark.util.calendar"
local json_path = require "tidemark.util.formats.json_path"
local overrides = require "tidemark.plan.overrides"
local slurm = require("tidemark.core").slurm
local support = require "spec.fuzz.support"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

M.seeds = {
  "1h 30.5m",
  "1-02:03:04",
  "1.5 GiB",
  "2.5%",
  "2028-02-29T08:00:00+01:00",
  "CPU=1.0,Mem=0.25G,GRES/gpu=1e1",
  '$.jobs[0]["a.b"][*].bw[-1]',
  "[(a&b)*2|c],d",
  "count=1,2.5,true",
  "time=10m",
  "12.5 EUR",
}

local function check_amount(amount)
  assert(amount == nil or text.is_finite(amount) and amount >= 0, "an amount is out of range")
end

function M.check(bytes)
  check_amount(support.answer(units.time(bytes)))
  check_amount(support.answer(units.size(bytes, 1)))
  check_amount(support.answer(units.share(bytes)))
  for _, weight in pairs(support.answer(slurm.weights(bytes)) or {}) do
    check_amount(weight)
  end
  support.answer(calendar.instant(bytes))
  support.answer(json_path.parse(bytes))
  support.attempt(overrides.parse_params, { bytes }, {})
  support.attempt(overrides.parse_resources, { bytes })
  slurm.has_features({ "a", "c" }, bytes)
  support.attempt(budget.resolve, bytes, { EUR = 1 }, "--budget")
end

return M
