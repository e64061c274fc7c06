-- What containers need of Slurm: whether srun has Pyxis, and a way to pull an image on a node.
local connections = require "tidemark.backend.slurm.connection"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local HELP_SECONDS, PULL_SECONDS = 10, 3600

---These resources decide where a job may run, and what it has there to unpack an image with.
local FOR_A_PULL = text.split(
  "partition account qos reservation constraint exclude cpus_per_task memory memory_per_cpu",
  " "
)

---A plugin adds its flags to srun's help. Its program, enroot, is often only on the compute nodes.
---@param site table
---@return boolean? has_pyxis  nil if srun cannot be asked
function M.has_pyxis(site)
  local connection = connections.for_site(site, { timeout = HELP_SECONDS })
  local help = problem.catch(connection.ask, connection, "srun", { "--help" })
  return help and help:find("--container-image", 1, true) ~= nil
end

---@param wanted Request  of a point that uses the image
---@param site table
---@return string[] argv  to go before a command, so that it runs on a node of the point's kind
function M.on_a_node(wanted, site)
  local small = { count = 1, tasks = 1, time = PULL_SECONDS }
  for _, name in ipairs(FOR_A_PULL) do
    small[name] = wanted[name]
  end
  -- Some partitions refuse a job without a GPU.
  local count, kind = request.gpus_per_node(wanted)
  if not count then
    count, kind = request.split_gpus(wanted.gpus or wanted.gpus_per_task)
  end
  small.gres = count and (kind and "gpu:" .. kind .. ":1" or "gpu:1")
  local argv = { connections.for_site(site):path_of("srun"), "--job-name=tidemark-pull", "--quiet" }
  -- The point's own time is within the partition's limit, which an hour may not be.
  local least = math.min(wanted.time or 60, PULL_SECONDS)
  argv[#argv + 1] = ("--time-min=%d"):format(math.ceil(least / 60))
  return tables.extend(argv, request.flags(small))
end

return M
