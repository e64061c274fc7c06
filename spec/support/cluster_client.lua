-- Lets a spec call tm.slurm as alice on the head node, and look at the outcome as root.
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local job_spelling = require "spec.support.job_spelling"
local sandbox = require "spec.support.sandbox"

local M = {}

local SCRIPT = [[
local slurm = tm.slurm(%s)
local value, message, code = (function() %s end)()
print(tm.json.encode({ value = value, message = message, code = code }))
]]

-- Returns a function that runs Lua with `slurm` in scope, and gives what that Lua returns.
function M.new(box, options)
  return function(code, env)
    box:write("call.lua", SCRIPT:format(options or "", code))
    local result = box:run({ box.program, "exec", "call.lua" }, { env = env })
    assert(result.code == 0, result.stderr)
    local answer = assert(core.json.decode(result.stdout))
    return answer.value, answer.message, answer.code
  end
end

function M.admin(...)
  local result = cluster.root({ ... })
  assert(result.code == 0, result.stdout .. result.stderr)
  return result.stdout
end

function M.job(id)
  return core.slurm.records(job_spelling(M.admin("scontrol", "show", "job", id)))[1]
end

function M.await_state(id, state)
  sandbox.await(("job %s to be %s"):format(id, state), function()
    return M.job(id).JobState == state
  end)
end

function M.queue()
  return M.admin("squeue", "--noheader", "--format=%i")
end

function M.clear_queue()
  cluster.root({ "scancel", "--user=alice" })
  cluster.root({ "scancel", "--user=bob" })
  sandbox.await("an empty queue", function()
    return M.queue() == ""
  end)
end

return M
