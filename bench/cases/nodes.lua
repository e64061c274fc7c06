-- Four times the nodes should cost four times the time to plan a check of each.
local tables = require "tidemark.util.tables"

local SIZES = { 1250, 5000 }

local SCONTROL = [[#!/bin/sh
case $* in
  *partitions) echo 'PartitionName=all Default=YES State=UP MaxTime=02:00:00' ;;
  *nodes) seq -f 'NodeName=n%%05.0f CPUTot=64 RealMemory=256000 Partitions=all State=IDLE' %d ;;
esac
]]

local CHECKS = {
  { 'each = "node"', 'nodes = { each = "node" }' },
  { 'each = "node", packed', 'nodes = { each = "node" }, pack = true' },
  { 'pairs = "ring"', 'nodes = { pairs = "ring" }' },
  { "groups = 8", "nodes = { groups = 8 }" },
}

---@param bench Bench
return function(bench)
  for _, check in ipairs(CHECKS) do
    local recipe = ('return { %s, resources = { time = "5m" }, run = "hostname" }'):format(check[2])
    local path = bench.file("check.lua", recipe)
    local contenders = tables.map(SIZES, function(size)
      local scontrol = bench.file("scontrol", SCONTROL:format(size))
      local site = ("return { commands = { scontrol = %q, sacctmgr = 'true' } }"):format(scontrol)
      return {
        name = size .. " nodes",
        argv = {
          bench.tidemark,
          "plan",
          path,
          "--backend=slurm",
          "--site",
          bench.file("s.lua", site),
        },
        verify = function(stdout)
          return stdout:find(("%05d"):format(size)) ~= nil
        end,
      }
    end)
    contenders[2].bar = 4.4
    bench.compare("Planning " .. check[1], 5, contenders)
  end
end
