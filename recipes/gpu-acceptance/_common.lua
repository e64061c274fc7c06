-- What the checks share. A name that starts with "_" is not a recipe.
local tm = require "tidemark"

local M = {}

---Where a flag leaves no node, the count is 0, so that planning goes on to say what is wrong.
---@param p table
---@param part "gpus"|"cpus"
---@return integer
local function count_of(p, part)
  local ok, count = pcall(function()
    return p.nodes.hardware[part]
  end)
  if not (ok or tostring(count):find("no node of the cluster fits")) then
    error(count, 0)
  end
  return ok and count or 0
end

---A node without GPUs asks for one, and so is left out.
---@param p table
---@return integer gpus  that Slurm lists for the point's nodes
local function all_gpus(p)
  return math.max(1, count_of(p, "gpus"))
end

---Each job has its nodes to itself, so that no check disturbs another.
---@param time string|function
---@param tasks_per_node? integer|function  by default 1
---@return table resources
function M.whole_nodes(time, tasks_per_node)
  return {
    exclusive = true,
    gpus_per_node = all_gpus,
    tasks_per_node = tasks_per_node or 1,
    cpus_per_task = function(p)
      return math.max(1, count_of(p, "cpus") // p.nodes.tasks_per_node)
    end,
    memory = 0,
    time = time,
  }
end

M.EACH_NODE = { { each = { "partition", "node" } } }

---In a ring each node has two partners, which tells a faulty node from its neighbours.
M.PAIRS = { { each = "partition", pairs = "ring" } }

---With this, CUDA numbers the GPUs as nvidia-smi does.
M.GPU_ORDER = { CUDA_DEVICE_ORDER = "PCI_BUS_ID" }

M.MODULES = { "{{modules}}" }

---@param p table
---@return string|false image
function M.container(p)
  return p.container
end

---@param own table
---@return table params  with those that say where the tools are
function M.params(own)
  own.modules, own.container = tm.value {}, false
  return own
end

---@param program string  a word of shell code
---@return string script  that ends the trial as not tested on a node that lacks the program
function M.needs(program)
  return (
    ([[
command -v PROGRAM >/dev/null || {
  echo "not tested:" PROGRAM "is not on the PATH of $TIDEMARK_JOB_HOST" >&2
  exit 1
}
]]):gsub("PROGRAM", program)
  )
end

---@param metric string
---@param parameter string  which is false unless the user requires a figure
---@return table entry  of `expect`
function M.at_least(metric, parameter)
  return {
    metric = metric,
    min = function(p)
      return p[parameter]
    end,
  }
end

return M
