local admin = require "spec.support.admin"
local billing = require "tidemark.cost.billing"
local client = require "spec.support.cluster_client"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local models = require "tidemark.cost.model"
local request = require "tidemark.recipe.request"
local shapes = require "tidemark.cost.shape"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local SHAPES = tonumber(os.getenv("COST_SHAPES")) or 70
local SEED = tonumber(os.getenv("COST_SEED")) or 7

local connection = {}

function connection.ask(_, program, arguments)
  return client.admin(program, table.unpack(arguments))
end

local function one_of(...)
  return (select(math.random(select("#", ...)), ...))
end

local function sometimes(chance, value)
  return math.random() < chance and value or nil
end

local function random_request(partitions)
  local wanted = {
    partition = one_of(table.unpack(partitions)),
    time = 60,
    count = sometimes(0.6, math.random(2)),
    cpus_per_task = sometimes(0.5, math.random(5)),
    cpus_per_node = sometimes(0.15, math.random(9)),
    exclusive = sometimes(0.2, true),
  }
  wanted.max_count = wanted.count and sometimes(0.15, wanted.count + 1)
  wanted[one_of("tasks", "tasks_per_node", "neither")] = math.random(2, 4)
  wanted[one_of("memory", "memory_per_cpu", "neither")] = math.random(1, 60) * 50
  local gpus = one_of(1, 2, "a100:1", "h100:2")
  local how = one_of("gpus", "gpus_per_node", "gpus_per_task", "gres", "neither", "neither")
  if wanted.partition ~= "cpu" then
    wanted[how] = how == "gres" and "gpu:" .. gpus or gpus
  end
  wanted.neither = nil
  local flag = one_of(
    "--cpus-per-gpu=3",
    "--mem-per-gpu=2500M",
    "--hint=nomultithread",
    "--ntasks-per-core=1",
    "--licenses=solver:3"
  )
  wanted.sbatch = sometimes(0.3, { flag })
  return request.contradiction(wanted) and random_request(partitions) or wanted
end

-- Allocations without a job script start and end at once. Slurm refuses some of the requests.
local ALLOCATE = [[
allocate() {
  local index=$1 id; shift
  id=$(salloc --no-shell --immediate "$@" 2>&1 | sed -n 's/.*Granted job allocation //p')
  [ -n "$id" ] || return 0
  echo "$index $(squeue -h -j "$id" -O tres-alloc:200)"
  scancel "$id"
  while [ -n "$(squeue -h -j "$id")" ]; do sleep 0.01; done
}
]]

local function allocations(partitions)
  local requests, lines = {}, { ALLOCATE }
  for index = 1, SHAPES do
    requests[index] = random_request(partitions)
    lines[#lines + 1] = ("allocate %d %s"):format(
      index,
      table.concat(request.flags(requests[index]), " ")
    )
  end
  local script = cluster.dir .. "/allocate.sh"
  assert(core.system.write_file(script, table.concat(lines, "\n")))
  return tables.map(text.lines(admin.run("bash %s", script)), function(line)
    local index, tres = line:match("^(%d+) (%S+)")
    return { wanted = requests[tonumber(index)], tres = tres }
  end)
end

local function check_against_slurm(partitions)
  math.randomseed(SEED)
  local model = models.new({}, function()
    return billing.read(connection)
  end)
  local granted, exact, fractional = allocations(partitions), 0, 0
  local too_dear = {}
  for _, allocation in ipairs(granted) do
    local wanted, tres = allocation.wanted, allocation.tres
    local about = table.concat(request.flags(wanted), " ") .. " got " .. tres
    local shape = assert(shapes.from_tres(tres))
    local recorded = shape.billing or 0
    shape.partition, shape.seconds, shape.billing = wanted.partition, 3600, nil
    local rate = model:of(shape).billing
    assert.equal(recorded, math.floor(rate + 1e-9), about)

    local highest = model:highest(wanted, 3600).billing
    if highest < rate - 1e-9 then
      too_dear[#too_dear + 1] = ("%s, above the highest, %s"):format(about, highest)
    end
    exact = exact + (highest < rate + 1e-9 and 1 or 0)
    fractional = fractional + (rate % 1 > 0 and 1 or 0)
  end
  local tally = ("%d granted, %d at the highest cost"):format(#granted, exact)
  if os.getenv("COST_SHAPES") then
    print(tally)
  end
  assert.equal("", table.concat(too_dear, "\n"))
  assert(#granted >= SHAPES / 2 and fractional > 0, tally)
  assert(exact >= #granted / 2, tally)
  return model
end

cluster.describe("the cost model", function()
  setup(function()
    local tres = "gres/gpu,gres/gpu:a100,gres/gpu:h100,license/solver"
    local weights = "CPU=0.7,Mem=0.001,Node=3,GRES/gpu=2.5,GRES/gpu:h100=9,License/solver=0.4"
    admin.configure(
      { AccountingStorageTRES = tres, Licenses = "solver:100" },
      ('PartitionName=odd Nodes=ALL TRESBillingWeights="%s"\n'):format(weights)
    )
  end)

  it("agrees with billing=, which never exceeds the highest cost", function()
    local model = check_against_slurm({ "all", "cpu", "gpu", "odd" })
    assert.equal("sum", model:facts().combine)
  end)

  it("does so under MAX_TRES, with threads, sockets, and defaults of the partition", function()
    local weights = 'TRESBillingWeights="CPU=1.5,Mem=1G,GRES/gpu=4,License/solver=0.4"'
    local partitions = {
      "PartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE DefMemPerNode=30000 ",
      "PartitionName=sockets Nodes=ALL SelectTypeParameters=CR_Socket_Memory ",
      "PartitionName=capped Nodes=ALL DefMemPerCPU=500 MaxMemPerCPU=1000 ",
      "PartitionName=pergpu Nodes=ALL DefCpuPerGPU=4 DefMemPerGPU=9000 ",
      "",
    }
    admin.run("sed -i 's/CoresPerSocket=10/CoresPerSocket=5 ThreadsPerCore=2/' $SLURM_CONF")
    admin.configure({ PriorityFlags = "MAX_TRES" }, table.concat(partitions, weights .. "\n"))
    local model = check_against_slurm({ "gpu", "odd", "whole", "sockets", "capped", "pergpu" })
    assert.equal("max_tres", model:facts().combine)
    assert.equal(2, model:facts().nodes[1].cpus_per_core)
  end)
end)
