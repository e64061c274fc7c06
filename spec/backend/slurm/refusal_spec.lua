local sbatch = require "tidemark.backend.slurm.sbatch"
local slurm_errors = require "spec.support.slurm_errors"

local FAILED = "sbatch: error: Batch job submission failed: "
local POLICY = FAILED .. "Job violates accounting/QOS policy (job submit limit, ...)"

local MEANINGS = {
  unknown = {
    FAILED .. "Socket timed out on send/recv operation",
    FAILED .. "Unexpected missing socket error",
    FAILED .. "Unable to contact slurm controller (receive failure)",
    FAILED .. "Protocol authentication error",
    "sbatch: error: slurm_unpack_received_msg: [head:6817] x\n" .. FAILED .. "Unspecified error",
    FAILED .. "Words that no release has used yet",
    "sbatch: error: Slurm temporarily unable to accept job\n" .. FAILED .. "Message send failure",
    "wrapper: an error occurred",
  },
  unreachable = {
    FAILED .. "Unable to contact slurm controller (connect failure)",
    FAILED .. "Rate limit exceeded, please retry later",
    FAILED .. "System submissions disabled",
  },
  full = {
    "sbatch: error: AssocMaxSubmitJobLimit\n" .. POLICY,
    "sbatch: error: QOSGrpSubmitJobsLimit\n" .. POLICY,
    FAILED .. "MaxJobCount limit reached",
    FAILED .. "Resource temporarily unavailable",
  },
  rejected = {
    "sbatch: error: QOSMaxWallDurationPerJobLimit\n" .. POLICY,
    FAILED .. "Requested node configuration is not available",
    FAILED .. "Unspecified error",
    "sbatch: error: job_submit.lua:2: connection timed out\n"
      .. FAILED
      .. "Lua function execution failed due to runtime error",
    "sbatch: error: name a project\n" .. FAILED .. "Unspecified error",
    "sbatch: unrecognized option '--socket'",
    "/usr/bin/sbatch: option '--mem' requires an argument",
    "sbatch: error: Invalid --time specification",
  },
}

describe("a failure of sbatch", function()
  for meaning, texts in pairs(MEANINGS) do
    it("can mean " .. meaning, function()
      for _, said in ipairs(texts) do
        assert.equal(meaning, sbatch.classify({ code = 1, stderr = said .. "\n" }), said)
      end
    end)
  end

  it("counts as not queued only after the errors that say so", function()
    local refusals = { broken_off = "unknown", node = "unknown", unclear = "unknown" }
    for class, texts in pairs(slurm_errors) do
      for said in texts:gmatch("%S[^\n]*") do
        local result = { code = 1, stderr = FAILED .. said .. "\n" }
        assert.equal(refusals[class] or class, sbatch.classify(result), said)
      end
    end
  end)

  it("says nothing if sbatch was killed", function()
    local result = { code = 137, signal = 9, stderr = MEANINGS.rejected[2] }
    assert.equal("unknown", sbatch.classify(result))
  end)
end)
