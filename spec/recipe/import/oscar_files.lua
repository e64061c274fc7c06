-- A pair of OSCAR files that uses every key and every column.
local M = {}

M.CONFIG = [[
destination: "./"
num_runs: 2

arch:
  ampere: &gpu
    nodes: 1
    partition: "gpu"
    gres: "gpu:1"
    account: physics
    ntasks_per_node: 1
    memory: "512M"
    time: 01:00:00
    error_file_name: "%j.err"
    output_file_name: "%j.out"
    container_image: "image"
  hopper:
    <<: *gpu
    gres: gpu:h100:2

model:
  resnet50: &vision
    hw_name: "default"
    implementation: "reference"
    device: "cuda"
    scenario: "Offline"
    adr.compiler.tags: "gcc"
    target_qps: 1
    category: "edge"
    division: "open"
    data_path: "val"
  bert-99:
    <<: *vision
    target_qps: 2.5
    data_path:
]]

M.TABLE = [[
RUN_ID,BENCHMARK,MODEL,BACKEND,ARCH,NODE
1,MLPerf-Inference,resnet50,tf,ampere,gpu02
café,MLPerf-Inference,bert-99,pytorch,hopper,
]]

return M
