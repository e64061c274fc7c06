-- What a job leaves: the input is `.started`, a form feed, and `.status`.
local evidence = require "tidemark.job.records"
local json = require("tidemark.core").json
local support = require "spec.fuzz.support"

local M = {}

M.seeds = {
  "started 12 0 n[1-2]\nfact n1 cpu Xeon\nfact n2 gpu A100, 550.54\nfact n1 record.fw 1\n\f"
    .. "attempt 1.1\nstep run 3 100,25 101.5 60\nrank run 1 3 n2\npeak 2048\nsize 9 .started\n"
    .. "fault stage no room\nstopped\nend 3 102.0\n",
}

function M.check(bytes)
  local started, status = bytes:match("^([^\f]*)\f?(.*)$")
  support.write("1.1/.started", started)
  support.write("1.1/.status", status)
  local found = evidence.inspect(support.folder .. "/1.1")
  if found.status then
    assert(status:find("end %d+ %S+\n$"), "a record counts without its end")
    assert(found.status.code, "a record has no exit code")
    for _, step in pairs(found.status.steps) do
      assert(step.code, "a step has no exit code")
    end
    -- A verdict is made of it, and has to go into the journal.
    json.encode(found.status)
  end
end

return M
