-- Reads Slurm's TRESBillingWeights as the terms of a cost rule.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local POWER_OF = { K = 1, M = 2, G = 3, T = 4, P = 5 }
local PLAIN_TRES = tables.set({ "cpu", "mem", "node", "energy", "billing", "vmem", "pages" })
local MIB, GIB = 1 << 20, 1 << 30

---A weight is scaled because Slurm counts memory and burst buffers in MiB, and Tidemark counts them
---in GiB and in bytes.
local function scaled(tres, weight, power)
  if tres == "mem" then
    return weight * (GIB / 1024 ^ math.max(power, POWER_OF.M))
  elseif tres:find("^bb/") then
    return weight / math.max(1024 ^ power, MIB)
  end
  return weight / 1024 ^ power
end

---@param weights table<string, number>  by TRES
---@return Term[]
function M.terms(weights)
  local terms = {}
  for tres, weight in tables.sorted_pairs(weights) do
    if weight > 0 and tres ~= "billing" then
      terms[#terms + 1] = { tres = tres, weight = weight }
    end
  end
  return terms
end

---@param written string  such as "CPU=1.0,Mem=0.25G,GRES/gpu=10"
---@return Term[]? terms, string? message
function M.parse(written)
  local weights = {}
  for _, item in ipairs(text.split(written, ", ")) do
    local name, number, suffix = item:match("^([^=]+)=([%d.eE+-]+)(%a*)$")
    local weight = tonumber(number)
    local power = suffix == "" and 0 or POWER_OF[(suffix or ""):sub(1, 1):upper()]
    if not (text.is_finite(weight) and power) or weight < 0 then
      local form = "write NAME=NUMBER, as in CPU=1,Mem=0.25G,GRES/gpu=10"
      return nil, ("'%s' is not a billing weight; %s"):format(text.printable(item), form)
    end
    local tres = name:lower()
    if not PLAIN_TRES[tres] and not tres:find("^%a+/.") then
      local known = "use CPU, Mem, Node, GRES/NAME or License/NAME"
      return nil, ("Slurm has no resource '%s'; %s"):format(text.printable(name), known)
    end
    weights[tres] = scaled(tres, weight, power)
    if not text.is_finite(weights[tres]) then
      return nil, ("the weight '%s' is too large"):format(text.printable(item))
    end
  end
  if not next(weights) then
    return nil, "there are no weights in it"
  end
  return M.terms(weights)
end

return M
