return require "_nccl" {
  description = "NCCL's all-reduce between each node and the next is correct, and equally fast",
  tags = { "network", "nccl" },
  nodes = require("_common").PAIRS,
}
