-- Reads the bytes as the file of accepted levels, and as a run's summary.
local acceptances = require "tidemark.results.history.acceptances"
local core = require "tidemark.core"
local histories = require "tidemark.results.history"
local summaries = require "tidemark.results.history.summary"
local summary_bytes = require "spec.support.summary_bytes"
local support = require "spec.fuzz.support"
local terminal_history = require "tidemark.report.terminal.history"

local M = {}

local HEAD = [[{"run":"r","name":"n","job_name":"j","backend":"local","created":1,"tags":{},]]
  .. [["finished":true}]]

M.seeds = {
  [[{"format":1,"accepted":[{"name":"n","backend":"local","point":"p","metric":"m","key":{"a":1},]]
    .. [["level":2.5,"unit":"s","run":"r","created":9,"host":"n1","tags":{"a":"b"}}]}]],
  summary_bytes.body({
    head = HEAD,
    facts = '{"":{"host":["n1"]},"m":{"kernel":["6"]}}',
    points = { '{"id":"p","member":"m","params":{"a":1},"nodes":{"count":1,"hosts":["n1"]}}' },
    metrics = { '{"name":"m","key":{},"unit":"s","better":"lower"}', '{"name":"m","key":{"b":2}}' },
    hosts = { "n1,n2", "" },
    medians = { { 0, 0, 0, 1.5 }, { 0, 1, 1, -2 }, { 0, 0, 1, 3 } },
  }),
}

local STEADY = summary_bytes.sealed(M.seeds[2])

local function check_acceptances(bytes)
  local accepted = support.attempt(acceptances.decode, bytes, "file")
  if accepted then
    local written = acceptances.encode(accepted)
    assert(acceptances.encode(acceptances.decode(written, "file")) == written, "changes when saved")
  end
  return accepted ~= nil
end

function M.check(bytes)
  if check_acceptances(bytes) then
    return
  end
  core.history.open(bytes)
  -- The checksum is added here, or no input would get past it.
  local sealed, runs = summary_bytes.sealed(bytes), {}
  for night = 1, 10 do
    runs[night] = summaries.open("dir", night > 6 and sealed or STEADY)
    if not runs[night] then
      return false
    end
    runs[night].created = night * 86400
  end
  local history = support.attempt(histories.of, runs, {}, 0.05)
  if history then
    core.json.encode(history)
    terminal_history.report(history)
  end
end

return M
