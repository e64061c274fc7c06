-- The decoders of what scontrol, sshare and the header of a dump say about a cluster.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local slurm = core.slurm

local function pick(list)
  return list[math.random(#list)]
end

local function shuffled(list)
  local order = {}
  for index, item in ipairs(list) do
    table.insert(order, math.random(index), item)
  end
  return order
end

local function for_seeds(check)
  for seed = 1, 200 do
    math.randomseed(seed)
    check("seed " .. seed)
  end
end

describe("core.slurm.settings", function()
  it("keeps the first value of each key, whole", function()
    local output = "Configuration data as of now\nA_b   = x = y\nHost[0] = h\nA_b = z\nEmpty = \n"
    assert.same({ A_b = "x = y", Empty = "" }, slurm.settings(output))
  end)

  it("gives back random settings", function()
    for_seeds(function(seed)
      local settings, lines = {}, {}
      for index = 1, math.random(9) do
        local key = pick({ "Max", "SLURM_" }) .. index
        settings[key] = pick({ "(null)", "2 min", "a=1,b = 2", "" })
        lines[index] = ("%s%s= %s"):format(key, (" "):rep(math.random(9)), settings[key])
      end
      assert.same(settings, slurm.settings(table.concat(lines, "\n")), seed)
    end)
  end)
end)

describe("core.slurm.nodes", function()
  local function node(fields)
    return assert(slurm.nodes("NodeName=n1 RealMemory=1 " .. fields))[1]
  end

  it("gives the reason without its author", function()
    local drained = node("CPUTot=1 State=IDLE+DRAIN Reason=disk [sda] is bad [root@2027-01-01]")
    assert.equal("drained (disk [sda] is bad)", drained.condition)
  end)

  it("gives a layout that can be divided by, even without CPUs", function()
    local empty = node("CPUTot=0 State=FUTURE")
    assert.same({ 0, 1, 1 }, { empty.cpus, empty.cpus_per_socket, empty.cpus_per_core })
  end)

  it("names a value that is absent or past the limit", function()
    local digits = ("9"):rep(19)
    local message = ("cannot read CPUTot=%s of n1"):format(digits)
    assert.same({ nil, message }, { slurm.nodes("NodeName=n1 CPUTot=" .. digits) })
    local stateless = "NodeName=n1 CPUTot=1 RealMemory=1"
    assert.same({ nil, "cannot read State= of n1" }, { slurm.nodes(stateless) })
  end)

  it("gives back random hardware, from one line or from several", function()
    for_seeds(function(seed)
      local sockets, cores, threads = math.random(4), math.random(32), math.random(2)
      local a100, h100, shards = math.random(4), math.random(0, 2), math.random(99)
      local fields = shuffled({
        "CPUTot=" .. sockets * cores * threads,
        "Sockets=" .. sockets,
        "CoresPerSocket=" .. cores,
        "State=MIXED",
        ("Gres=gpu:a100:%d(S:0,1),shard:%d"):format(a100, shards)
          .. (h100 > 0 and ",gpu:h100:" .. h100 or ""),
      })
      local found = node(table.concat(fields, pick({ " ", "\n   " })))
      assert.same(
        { sockets, cores * threads, threads, a100 + h100, { ["gres/shard"] = shards } },
        { found.sockets, found.cpus_per_socket, found.cpus_per_core, found.gpus, found.gres },
        seed
      )
      assert.equal(h100 == 0 and "a100" or nil, found.gpu_type, seed)
    end)
  end)
end)

describe("core.slurm.partitions", function()
  it("names a time that it cannot read", function()
    local output = "PartitionName=p State=UP MaxTime=soon"
    assert.same({ nil, "cannot read MaxTime=soon of p" }, { slurm.partitions(output) })
  end)

  it("inherits from the cluster only what it does not set itself", function()
    local settings = {
      DefMemPerCPU = "100",
      OverTimeLimit = "2 min",
      JobDefaults = "DefCpuPerGPU=3,DefMemPerGPU=7",
      SelectTypeParameters = "CR_SOCKET_MEMORY",
    }
    for_seeds(function(seed)
      local mib, minutes, cpus = math.random(9999), math.random(0, 99), math.random(8)
      local memory = pick({ { "DefMemPerNode=UNLIMITED", 100 }, { "DefMemPerNode=" .. mib } })
      local overtime =
        pick({ { "NONE", 120 }, { minutes, 60 * minutes }, { "UNLIMITED", math.huge } })
      local default = pick({ { "(null)", 3 }, { "DefCpuPerGPU=" .. cpus, cpus } })
      local unit = pick({ { "NONE", "socket" }, { "CR_CORE", "core" } })
      local fields = shuffled({
        memory[1],
        "OverTimeLimit=" .. overtime[1],
        "JobDefaults=" .. default[1],
        "SelectTypeParameters=" .. unit[1],
      })
      local output = "PartitionName=p State=UP " .. table.concat(fields, " ")
      local found = slurm.partitions(output, settings)[1]
      assert.equal(memory[2], found.default_mib_per_cpu, seed)
      assert.same({ overtime[2], default[2], 7, unit[2] }, {
        found.overtime_seconds,
        found.default_cpus_per_gpu,
        found.default_mib_per_gpu,
        found.unit,
      }, seed)
    end)
  end)
end)

describe("core.slurm.has_features", function()
  it("stops at 100 levels", function()
    assert.is_true(slurm.has_features({ "a" }, ("("):rep(100) .. "a" .. (")"):rep(100)))
    assert.is_false(slurm.has_features({ "a" }, ("("):rep(101) .. "a" .. (")"):rep(101)))
  end)

  local function random_constraint(depth)
    if depth == 0 or math.random(4) == 1 then
      local name = pick({ "a", "b", "aa", "c" })
      return name .. pick({ "", "*2" }), name == "a" or name == "c"
    end
    local left, left_holds = random_constraint(depth - 1)
    local right, right_holds = random_constraint(depth - 1)
    local form = pick({ "(%s&%s)", "(%s,%s)", "(%s|%s)", "[%s&%s]" })
    if form:find("[|[]") then
      return form:format(left, right), left_holds or right_holds
    end
    return form:format(left, right), left_holds and right_holds
  end

  it("evaluates random constraints", function()
    for_seeds(function()
      local constraint, holds = random_constraint(4)
      assert.equal(holds, slurm.has_features({ "a", "c" }, constraint), constraint)
    end)
  end)
end)

describe("core.slurm.weights", function()
  it("names what it cannot read", function()
    assert.matches("^'CPU=%-1' is not a billing weight", select(2, slurm.weights("Mem=1,CPU=-1")))
    assert.matches("^Slurm has no resource 'GPU'", select(2, slurm.weights("GPU=1")))
    assert.same({ nil, "there are no weights in it" }, { slurm.weights(" , ") })
  end)

  it("gives the same price in any unit and order", function()
    for_seeds(function(seed)
      local weights = { mem = math.random(999), cpu = math.random(0, 9), ["gres/gpu:a100"] = 2.5 }
      local unit = pick({ { "", 1 / 1024 }, { "M", 1 / 1024 }, { "gb", 1 }, { "T", 1024 } })
      local items = shuffled({
        ("Mem=%.10f%s"):format(weights.mem * unit[2], unit[1]),
        "CPU=" .. weights.cpu,
        "GRES/gpu:A100=25e-1",
      })
      assert.same(weights, slurm.weights(table.concat(items, pick({ ",", ", " }))), seed)
    end)
  end)
end)

describe("core.slurm.associations", function()
  local HEADER = "Account|User|RawShares\n"

  it("names the line that does not fit", function()
    assert.same(
      { nil, "its indentation does not place it under an account", 4 },
      { slurm.associations(HEADER .. "root||\n\n  a||1\n") }
    )
  end)

  local function add_random_account(rows, parent, depth)
    local name = "a" .. #rows
    table.insert(rows, { depth, name, "", math.random(99), parent })
    for _ = 1, depth < 4 and math.random(0, 3) or 0 do
      if math.random(2) == 1 then
        add_random_account(rows, name, depth + 1)
      else
        table.insert(rows, { depth + 1, name, "u" .. #rows, pick({ 1, "parent" }), name })
      end
    end
    return rows
  end

  it("gives back a random tree", function()
    for_seeds(function(seed)
      local rows = add_random_account({}, nil, 0)
      local lines = tables.map(rows, function(row)
        return (" "):rep(row[1]) .. table.concat(row, "|", 2, 4)
      end)
      local output = HEADER .. table.concat(lines, pick({ "\n", "\r\n" }))
      local found = tables.map(slurm.associations(output), function(one)
        local parent = one.parent and one.parent.account
        assert(not parent or tables.set(one.parent.children)[one], seed)
        return { one.depth, one.account, one.user or "", one.shares or "parent", parent }
      end)
      assert.same(rows, found, seed)
    end)
  end)
end)

describe("core.accounts.layout", function()
  it("passes over the command that made the dump", function()
    assert.same({}, { core.accounts.layout("$ sacct -P -o JobID,AllocTRES") })
  end)

  it("takes 256 columns at most", function()
    local header = "JobID|AllocTRES|Elapsed" .. ("|x"):rep(253)
    assert.equal(256, core.accounts.layout(header).width)
    assert.same({ nil, "it has too many columns" }, { core.accounts.layout(header .. "|x") })
  end)

  it("finds the columns in any order, case and quoting, with any delimiter", function()
    for_seeds(function(seed)
      local delimiter, form = pick({ "|", ",", ";", "\t", "\31", "||" }), pick({ "%s", '"%s"' })
      local positions, titles = {}, {}
      for position, column in ipairs(shuffled(tables.keys(core.accounts.titles))) do
        local recase = pick({ string.lower, string.upper, tostring })
        positions[column] = position
        titles[position] = form:format(recase(core.accounts.titles[column]))
      end
      local layout = core.accounts.layout(table.concat(titles, delimiter))
      assert.same({ delimiter, positions }, { layout.delimiter, layout.positions }, seed)
    end)
  end)
end)
