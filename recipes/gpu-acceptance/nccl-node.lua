-- One process drives all the GPUs, so this needs no MPI.
local common = require "_common"

return require "_nccl" {
  description = "NCCL's all-reduce within each node is correct, and as fast as on its peers",
  tags = { "node", "nccl" },
  nodes = common.EACH_NODE,
  resources = common.whole_nodes("20m"),
  launcher = "srun",
  ngpus = function(p)
    return p.nodes.gpus_per_node
  end,
}
