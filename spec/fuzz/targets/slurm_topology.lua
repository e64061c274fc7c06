local slurm = require("tidemark.core").slurm
local support = require "spec.fuzz.support"

local M = {}

M.seeds = {
  "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=l[1-2]\n"
    .. "SwitchName=l1 Level=0 LinkSpeed=1 Nodes=n[1-2]\nSwitchName=l2 Level=0 Nodes=n2,n3\n",
  "BlockName=b1 BlockIndex=0 Nodes=n[01-02] BlockSize=2\nBlockName=b2 BlockIndex=1 BlockSize=2\n"
    .. "AggregatedBlock=b[1-2] BlockIndex=2 Nodes=n[01-02] BlockSize=4\nRingName=r Nodes=n1\n",
}

function M.check(bytes)
  for host, switches in pairs(support.answer(slurm.topology(bytes)) or {}) do
    assert(#host > 0 and #switches > 0, "a host is listed without a name or a switch")
    for _, name in ipairs(switches) do
      assert(#name > 0 and #name <= 16384, "a switch's name is empty or too long")
    end
  end
end

return M
