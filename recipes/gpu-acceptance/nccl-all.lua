-- This one has no peers, so its speed is judged only if you require a figure.
return require "_nccl" {
  description = "NCCL's all-reduce over all nodes is correct",
  tags = { "network", "nccl" },
  nodes = { { each = "partition", groups = "all" } },
}
