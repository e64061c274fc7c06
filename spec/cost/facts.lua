-- A cluster as scontrol would show it, for specs that need no Slurm.
local billing = require "tidemark.cost.billing"
local core = require "tidemark.core"
local loader = require "tidemark.recipe.loader"
local models = require "tidemark.cost.model"
local problem = require "tidemark.util.problem"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"

local M = {}

local SETTINGS = { AccountingStorageTRES = "cpu,mem,node,billing,gres/gpu", DefMemPerCPU = "1024" }

local PARTITIONS = [[
PartitionName=all Default=YES State=UP MaxTime=02:00:00 TRESBillingWeights=CPU=1,GRES/gpu=10
PartitionName=gpu State=UP MaxTime=UNLIMITED TRESBillingWeights=CPU=1,Mem=0.25G,GRES/gpu=10
PartitionName=cpu State=UP MaxTime=UNLIMITED
]]

local NODE = "NodeName=%s CPUTot=20 Sockets=2 CoresPerSocket=%d RealMemory=65536 State=IDLE %s\n"

function M.facts(settings, cores_per_socket)
  local nodes = ""
  for name, rest in
    tables.sorted_pairs({
      cpu01 = "Partitions=all,cpu",
      cpu02 = "Partitions=all,cpu",
      gpu01 = "Partitions=all,gpu Gres=gpu:a100:2",
      gpu02 = "Partitions=all,gpu Gres=gpu:h100:2",
    })
  do
    nodes = nodes .. NODE:format(name, cores_per_socket or 10, rest)
  end
  settings = tables.merge(SETTINGS, settings)
  local partitions = core.slurm.partitions(PARTITIONS, settings)
  return billing.facts(settings, partitions, core.slurm.nodes(nodes))
end

function M.model(rules, ...)
  local facts = M.facts(...)
  return models.new(sites.new({ cost = rules }), function()
    return facts
  end)
end

function M.offline(site)
  return models.new(loader.site(site), function()
    problem.raise("ESLURM", "scontrol: not here")
  end)
end

return M
