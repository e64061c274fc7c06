local planning = require "spec.plan.planning"

describe("cost weights", function()
  local desk

  before_each(function()
    desk = planning.new()
  end)

  after_each(function()
    desk:remove()
  end)

  it("gives cpus + 10 × gpus where a GPU node costs two CPU nodes", function()
    desk:unplug()
    local prices = { "cpu[01-12]=5000,cpus=20", "gpu[01-12]=10000,cpus=20,gpus=2" }
    local result = desk:tidemark("cost", "weights", "--partition", "all", table.unpack(prices))
    local expected = [[
# cpu[01-12]: 20 CPUs for 5000; a whole node is billed 20 an hour
# gpu[01-12]: 20 CPUs and 2 GPUs for 10000; a whole node is billed 40 an hour
PriorityType=priority/multifactor
AccountingStorageTRES=gres/gpu
# Add to the lines that these nodes and this partition have:
NodeName=cpu[01-12] Weight=10
NodeName=gpu[01-12] Weight=20
PartitionName=all TRESBillingWeights="CPU=1,GRES/gpu=10"
]]
    assert.same({ 0, expected, "" }, { result.code, result.stdout, result.stderr })
  end)

  it("asks Slurm for the hardware, and weighs types that differ by themselves", function()
    local result = desk:tidemark("cost", "weights", "c[1,3]=800", "g1=3600", "g2=15200")
    assert.matches(
      '=cpu TRESBillingWeights="CPU=1,GRES/gpu:a100=10,GRES/gpu:h100=30"',
      result.stdout
    )
    assert.matches("TRES=gres/gpu,gres/gpu:a100,gres/gpu:h100\n", result.stdout)
    assert.matches("No price was given for c%[2,4%]", result.stderr)
  end)

  it("says where one weight cannot match every price, and fills dear CPU nodes first", function()
    local result = desk:tidemark("cost", "weights", "c1=100", "c3=900", "g1=1100")
    assert.matches("c3 are billed at 56%% of their price", result.stderr)
    assert.matches("c1 Weight=10\n.*c3 Weight=20\n.*g1 Weight=30\n", result.stdout)
  end)

  it("refuses what gives no weights", function()
    local function refusal(...)
      return desk:refusal_of("cost", "weights", ...)
    end
    assert.matches("nodes without GPUs", refusal("g1=100"))
    assert.matches("a GPU would be free", refusal("c1=100", "g1=150"))
    assert.matches("cannot read '000'", refusal("c1=5,000"))
    assert.matches("c1 has a price already", refusal("c[1-2]=1", "c1=2"))
    assert.matches("no node c9", refusal("c9=1"))
    assert.matches("HOSTS=PRICE", refusal("c1=$100"))
  end)
end)
