-- The NCCL checks are one all-reduce of a large message, on different sets of nodes.
local common = require "_common"
local tm = require "tidemark"

---Ranks that MPI does not join each run a test of their own, which says nothing of the network.
local function count_ranks(output, p)
  local _, firsts = output:gsub("#%s+Rank%s+0%s", "")
  if firsts > 1 or not output:find(("#%%s+Rank%%s+%d%%s"):format(p.nodes.total.gpus - 1)) then
    return nil, "not tested: not all GPUs took part in one test; is it built with MPI=1?"
  end
  return {}
end

---@param fields table  its description, nodes and so on
---@return table recipe
return function(fields)
  local all = {
    acceptance = { compare = { "peak_busbw" } },
    subtest_name = "all_reduce_perf",
    minbytes = "4G",
    maxbytes = "4G",
    params = common.params { min_busbw = false },
    resources = common.whole_nodes("20m", "{{nodes.gpus_per_node}}"),
    modules = common.MODULES,
    container = common.container,
    -- Open MPI would hold each of two ranks to one core, which NCCL's helper threads then share.
    launcher = { "mpirun", args = { "--bind-to", "none" } },
    prologue = common.needs("{{subtest_name}}"),
    silence = "5m",
    expect = { common.at_least("peak_busbw", "min_busbw") },
  }
  for name, value in pairs(fields) do
    all[name] = value
  end
  return tm.workloads.nccl(all):with { parse = { count_ranks, "nccl" } }
end
