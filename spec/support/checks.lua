-- Runs the bundled library of checks, and sorts what became of each check.
local assert = require "luassert"
local runs = require "spec.job.runs"
local tables = require "tidemark.util.tables"

local M = {}

-- All ranks share this machine's few cores, so they talk TCP and do not spin.
M.MPI_ENV = {
  OMPI_ALLOW_RUN_AS_ROOT = "1",
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = "1",
  OMPI_MCA_pml = "ob1",
  OMPI_MCA_btl = "self,tcp",
  OMPI_MCA_mpi_yield_when_idle = "1",
  OMPI_MCA_hwloc_base_binding_policy = "none",
  OMPI_MCA_rmaps_base_oversubscribe = "1",
  PMIX_MCA_gds = "hash",
  SCRATCH = false,
}

function M.program(box, name, script)
  runs.output(box:run({ "chmod", "+x", box:write("bin/" .. name, "#!/bin/bash\n" .. script) }))
  return box:path("bin/" .. name)
end

-- The options are those of `runs.start`. Returns the trials and the run.
function M.run(box, options)
  box.checks = (box.checks or 0) + 1
  local env = tables.merge(M.MPI_ENV, options.env)
  local run = runs.start(
    box,
    nil,
    tables.merge(options, { bundled = "checks", dir = "checks" .. box.checks, env = env })
  )
  return run:trials(), run
end

-- Such as "mpi/hello gnu".
function M.name(trial)
  return trial.member .. (trial.nodes.environment and " " .. trial.nodes.environment or "")
end

-- The sorted names of the checks that have a trial with that status.
function M.with_status(trials, status)
  local names = {}
  for _, trial in ipairs(trials) do
    names[M.name(trial)] = names[M.name(trial)] or trial.status == status or nil
  end
  return tables.keys(names)
end

-- Exactly the checks in `expected` must have failed, each with that text in its message or stderr.
function M.assert_failures(trials, expected)
  for _, trial in ipairs(trials) do
    if trial.status == "failed" then
      local said = ("%s: %s\n%s"):format(M.name(trial), trial.message, trial.stderr)
      assert.is_string(expected[M.name(trial)], said)
      assert.matches(expected[M.name(trial)], said, 1, true)
    end
  end
  assert.same(tables.keys(expected), M.with_status(trials, "failed"))
end

return M
