-- Lists the GPUs of one host as nvidia-smi reports them, which may differ from Slurm's settings.
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MIB = 1 << 20

local QUERY = {
  "--query-gpu=index,memory.total,driver_version,name",
  "--format=csv,noheader,nounits",
}

---@class GpuDevice
---@field index integer
---@field name string
---@field driver string
---@field memory_bytes? integer  absent where the driver does not tell

local function device(line)
  local index, memory, driver, name = line:match("^(%d+), ([^,]+), ([^,]+), (.+)$")
  problem.check(index, ("nvidia-smi: cannot read '%s'"):format(text.printable(line)), "ENOGPU")
  local mib = math.tointeger(tonumber(memory))
  return { index = tonumber(index), name = name, driver = driver, memory_bytes = mib and mib * MIB }
end

---@param connection Connection
---@return GpuDevice[]
function M.gpus(connection)
  local output, message, code = problem.catch(connection.ask, connection, "nvidia_smi", QUERY)
  if code == "ENOSLURM" or code == "ESLURM" then
    code = "ENOGPU"
  end
  return tables.map(text.split(problem.check(output, message, code), "\r\n"), device)
end

return M
