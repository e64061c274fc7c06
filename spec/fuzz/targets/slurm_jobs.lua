-- The decoder of job rows, given the input as the answer of squeue and of sacct.
local slurm = require("tidemark.core").slurm
local support = require "spec.fuzz.support"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local FIELD_LISTS = tables.map({
  "",
  "name",
  "exit_code limit_seconds hosts admin_comment system_comment",
  "reason restarts start ended preempted seconds nodelist tres peak_memory_bytes user name",
}, function(words)
  return text.split(words, " ")
end)

local M = {}

M.seeds = tables.map({
  "7_[1-9:2%2]|CANCELLED by 1|\n8+1.0+1|FAILED|\n9_[1,3...|PENDING|\n",
  "CLUSTER: far\n7|1|RUNNING|\na|b\n|\n",
  "7|N/A|FAILED|768|1-00:00:00|n[1-2],g7|\n",
  "7_1|TIMEOUT|0:15|UNLIMITED|n[01-03]|\nNone|{}|\n",
  "7|1|RUNNING|None|0|1798761600|N/A|N/A|1:02|n1|n1|cpu=1|u|name|\n",
  "7.batch|FAILED|1798761600|Unknown|60|n1|cpu=1|2048K|u|batch|\n",
}, function(cells)
  return (cells:gsub("|", "\31"))
end)

local function check_row(row)
  assert(row.job:find("^%d+$") and row.id:sub(1, #row.job) == row.job, "a row's id is not its own")
  assert(row.state:find("^[%u_]*$"), "a state is not a word")
  for _, key in ipairs({ "element", "start", "ended", "exit_code", "peak_memory_bytes" }) do
    assert(row[key] == nil or math.type(row[key]) == "integer" and row[key] >= 0, key)
  end
  assert((row.seconds or 0) < math.huge, "the journal holds no infinity")
end

function M.check(bytes)
  local function ask()
    return bytes
  end
  for _, program in ipairs({ "squeue", "sacct" }) do
    for _, fields in ipairs(FIELD_LISTS) do
      -- Millions of rows are within the decoder's limit, but above the fuzzer's on memory.
      local keep_ranges = bytes:find("%-%d%d%d%d") ~= nil
      local query = { program = program, fields = fields, keep_ranges = keep_ranges }
      for _, row in ipairs(support.answer(slurm.query(query, ask)) or {}) do
        check_row(row)
      end
    end
  end
end

return M
