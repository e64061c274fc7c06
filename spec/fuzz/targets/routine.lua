-- The core's reader of journals and plans must agree with the State. A NUL ends the journal, and
-- the plan follows it.
local both = require "spec.results.both_readers"
local random_journals = require "spec.results.random_journals"
local support = require "spec.fuzz.support"

local M = { seeds = {} }

for seed = 1, 8 do
  math.randomseed(seed)
  local journal = table.concat(random_journals.lines(true))
  M.seeds[seed] = seed % 2 == 0 and journal .. "\0" .. both.plan() or journal
end

function M.check(bytes)
  local journal, plan = bytes:match("^([^\0]*)\0(.*)$")
  support.write("run/drivers/0001/journal.jsonl", journal or bytes)
  support.write("run/drivers/0002/plan.json", both.plan())
  support.write("run/plan.json", plan or both.plan())
  local whole, without
  for _, fields in ipairs({ {}, { prices = {} } }) do
    support.write("run/run.json", both.manifest(fields))
    whole, without = both.read(support.folder .. "/run")
    assert(whole.text == without.text, "the readers disagree")
  end
  return not whole.is_refused
end

return M
