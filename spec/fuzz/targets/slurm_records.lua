local slurm = require("tidemark.core").slurm
local support = require "spec.fuzz.support"

local M = {}

M.seeds = {
  "7_1\31COMPLETED\31two\nlines\31\n8\31None\31\31\n",
  "NodeName=n1 Arch=x86_64 CPUTot=8 AvailableFeatures=a,b Gres=gpu:a100:2(S:0) RealMemory=512 "
    .. "State=IDLE+DRAIN Partitions=p,q CfgTRES=cpu=8,mem=512M Reason=bad a=b [root@2027]\n",
  "PartitionName=p\n   Default=YES MaxTime=1-00:00:00 MaxNodes=UNLIMITED\n   Nodes=n[1-2] "
    .. "State=UP\n   TRESBillingWeights=CPU=1,Mem=0.25G\n\nJobId=1 JobName=a b=c\n   UserId=u(1)\n",
}

function M.check(bytes)
  support.answer(slurm.rows(bytes, { "id", "state", "name" }, "\31"))
  for _, node in ipairs(support.answer(slurm.nodes(bytes)) or {}) do
    assert(node.cpus_per_core >= 1 and node.sockets >= 1, "the cost model would divide by 0")
  end
  local settings = slurm.settings(bytes)
  for _, partition in ipairs(support.answer(slurm.partitions(bytes, settings)) or {}) do
    assert(partition.min_nodes >= 1 and partition.overtime_seconds >= 0, "a limit is out of range")
  end
  slurm.records(bytes)
end

return M
