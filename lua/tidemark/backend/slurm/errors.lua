-- Sorts the texts of Slurm's error numbers, with which sbatch and srun end their messages. The
-- patterns cover slurm_errno.c from 20.11 to 26.05, and the system's own errors of sockets.
local tables = require "tidemark.util.tables"

local M = {}

---@alias ErrorClass
---| "unreachable"  the controller did not take the request, and may take it later
---| "broken_off"  the exchange failed, so the request may have been carried out
---| "full"  there is no room for the request at present
---| "node"  a node could not do its part
---| "rejected"  the request itself is refused

---The first class with a pattern that matches applies.
---@type { class: ErrorClass, [integer]: string }[]
local CLASSES = {
  -- A submit plugin's failures come first, since their long texts hold words of other classes.
  { class = "rejected", "%f[%a]lua%f[%A]", "^unspecified error$", "^unknown error" },
  {
    class = "unreachable",
    "connect failure",
    "connection refused",
    "no route to host",
    "network is unreachable",
    "standby mode",
    "rate limit exceeded",
    "submissions disabled",
    "error writing script",
    "configuration source",
    "connect to database",
  },
  {
    class = "broken_off",
    "socket",
    "connection",
    "not connected",
    "timed out",
    "zero bytes",
    "message",
    "send failure",
    "receive failure",
    "shutdown failure",
    "broken pipe",
    "would block",
    "file descriptor",
    "header lengths",
    "authentication",
    "unpack credential",
    "incompatible versions",
    "stream version",
  },
  {
    class = "full",
    "temporarily un",
    "maxjobcount",
    "create job record",
    "nodes are busy",
    "ports are in use",
    "max powered up nodes",
  },
  -- The recipe's own options, such as a task prolog or a CPU binding, can cause this one.
  { class = "rejected", "could not execve" },
  {
    class = "node",
    "job credential",
    "^slurmd ",
    "pipe error",
    "not found on host",
    "job prolog failed",
    "steps on node",
    "find an address",
    "interconnect",
    "switch resources",
    "node failed",
    "node failure",
  },
  {
    class = "rejected",
    "invalid",
    "request",
    "require",
    "%f[%a]specif",
    "job violates",
    "denied",
    "not permit",
    "dependency",
    "too long",
    "duplicate",
    "immediate",
    "not available",
    "unavailable",
    "not configured",
    "missing in job",
    "insufficient",
    "burst buffer",
    "topology",
    "restrictedcorespergpu",
    "no eligible clusters",
    "unable to resolve",
    "step limit",
    "steps can not be run",
    "layout tasks",
    "job failed",
  },
}

---@param said string
---@param patterns string[]
---@return boolean
function M.mentions(said, patterns)
  return tables.any(patterns, function(pattern)
    return said:find(pattern)
  end)
end

---@param said string
---@return ErrorClass? class  nil for words that are not known
function M.class(said)
  local lowered = said:lower()
  local found = tables.find(CLASSES, function(patterns)
    return M.mentions(lowered, patterns)
  end)
  return found and found.class
end

return M
