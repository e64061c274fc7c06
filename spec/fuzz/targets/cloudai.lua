-- The input is CloudAI's system, scenario and test, with form feeds between them.
local cloudai = require "tidemark.recipe.import.cloudai"
local files = require "spec.recipe.import.cloudai_files"
local sites = require "tidemark.recipe.site"
local support = require "spec.fuzz.support"

local SYSTEM = files.system([=[
default_partition = "gpu"
gpus_per_node = 2
global_env_vars = { A = "$HOME/a", B = "1" }
[[partitions]]
name = "gpu"
groups = [{ name = "g", nodes = ["n[1-4]"] }] ]=])

local SCENARIO = files.scenario(
  'name = "s"',
  'id = "a"\ntest_name = "t"\nnum_nodes = [1, 2]\ntime_limit = "00:10:00"\niterations = 2',
  'id = "b"\ntest_name = "t"\nnodes = ["gpu:g:2"]\n'
    .. 'dependencies = [{ type = "start_post_comp", id = "a" }]'
)

local NCCL = [[
[cmd_args]
docker_image_url = "registry.example/nccl:1"
subtest_name = "all_reduce_perf_mpi"
iters = [5, 10]
maxbytes = "32M"]]

-- With this backend no Slurm is asked.
local FLAGS = { backend = "local" }

function FLAGS.load_site()
  return sites.new({})
end

local M = {}

M.seeds = {}
for name, rest in pairs({ NcclTest = NCCL, Sleep = "[cmd_args]\nseconds = 1" }) do
  local seed = table.concat({ SYSTEM, SCENARIO, files.test("t", name, rest) }, "\f")
  table.insert(M.seeds, seed)
end

function M.check(bytes)
  local paths = { bytes:match("^([^\f]*)\f?([^\f]*)\f?(.*)$") }
  for index, content in ipairs(paths) do
    paths[index] = support.write(("files/%d.toml"):format(index), content)
  end
  local translation = support.attempt(cloudai.translate, paths, FLAGS)
  return translation ~= nil and assert(load(translation.code, "=the imported recipe"))
end

return M
