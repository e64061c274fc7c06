-- Random logs of the acceptance tools, sound and faulty: whole, cut, joined and mixed.
local gpu_logs = require "spec.parsers.gpu_logs"
local reading = require "spec.parsers.reading"
local stats = require("tidemark.core").stats
local tables = require "tidemark.util.tables"

local parse, values = reading.parse, reading.values

local function list(count, make)
  local made = {}
  for index = 1, count do
    made[index] = make(index)
  end
  return made
end

local function rate()
  return math.random(100, 99999) / 100
end

-- Each returns one run's log, and values that it must give if it has no fault.
local WRITERS = {}

function WRITERS.dcgm(has_fault)
  local expected = {}
  local results = list(math.random(4), function(number)
    local value = rate()
    expected["gpu_to_host_bandwidth gpu=" .. number - 1] = value
    return { "Pass", info = ("GPU to Host bandwidth:\t\t%.2f GB/s"):format(value) }
  end)
  local memory = list(#results, function()
    return math.random(3) == 1 and "Skip" or "Pass"
  end)
  if has_fault then
    memory[math.random(#memory)] = { "Fail", id = 58, severity = math.random(4) }
  end
  local tests = { { "Integration", "pcie", results }, { "Hardware", "memory", memory } }
  return gpu_logs.dcgm(math.random(3, 4), tests), expected
end

function WRITERS.gpu_burn(has_fault)
  local expected, steps = {}, math.random(3, 20)
  local gpus = list(math.random(8), function(number)
    local rates = list(steps, function()
      return math.random(1000, 60000)
    end)
    expected["gflops gpu=" .. number - 1] = stats.median({ table.unpack(rates, 2) })
    expected["last_gflops gpu=" .. number - 1] = rates[steps]
    return rates
  end)
  if has_fault then
    gpus[math.random(#gpus)][math.random(steps)] = { 1000, errors = math.random(99) }
  end
  return gpu_logs.gpu_burn(gpus), expected
end

local function nvbandwidth(has_fault, is_json)
  local expected, count = {}, math.random(2, 4)
  local tests = list(math.random(2, 3), function(number)
    local name = ("device_to_device_%d_ce"):format(number)
    local rows = list(count, function(row)
      return list(count, function(column)
        local value = row ~= column and rate()
        local key = ("bandwidth column=%d row=%d test=%s"):format(column - 1, row - 1, name)
        expected[key] = value or nil
        return value
      end)
    end)
    return { name, rows }
  end)
  if is_json then
    tests[math.random(#tests)].status = has_fault and "Error" or nil
    return gpu_logs.nvbandwidth_json(tests), expected
  end
  local log = gpu_logs.nvbandwidth(tests)
  return has_fault and reading.edit(log, "NOTE", "Running x.\nError: y\nNOTE") or log, expected
end

WRITERS.nvbandwidth = nvbandwidth
WRITERS["nvbandwidth -j"] = function(has_fault)
  return nvbandwidth(has_fault, true)
end

function WRITERS.perftest(has_fault)
  local expected = {}
  local given = { rates = list(math.random(6), rate), pair = math.random(30000) }
  for power, value in ipairs(given.rates) do
    expected["bandwidth device=mlx5_0 size=" .. (1 << power)] = value
  end
  local client = gpu_logs.perftest(given)
  if has_fault then
    return client:gsub("%-+\n$", " Completion with error at client\n"), expected
  end
  local server = gpu_logs.perftest(tables.merge(given, { is_server = true }))
  return ({ client, client .. server, server .. client })[math.random(3)], expected
end

-- As srun --label does, this breaks a line after 1,024 bytes and labels each piece.
local function labelled(log, rank)
  local lines = {}
  for line in log:gmatch("(.-)\n") do
    for start = 1, math.max(#line, 1), 1024 do
      lines[#lines + 1] = ("%d: %s\n"):format(rank, line:sub(start, start + 1023))
    end
  end
  return lines
end

local function mixed(first, second)
  local lines = {}
  while first[1] or second[1] do
    local from = (not second[1] or first[1] and (#lines < 2 or math.random(2) == 1)) and first
    lines[#lines + 1] = table.remove(from or second, 1)
  end
  return table.concat(lines)
end

local function assert_gives(parsed, expected, number)
  assert.is_nil(parsed.message)
  local own = tables.filter(parsed.metrics, function(metric)
    return metric.key.table == number
  end)
  local found = values({
    metrics = tables.map(own, function(metric)
      local key = tables.merge(metric.key)
      key.table = nil
      return tables.merge(metric, { key = key })
    end),
  })
  for name, value in pairs(expected) do
    assert.equal(value, found[name], name)
  end
end

for kind, write in tables.sorted_pairs(WRITERS) do
  local format = kind:match("%S+")
  local function property(name, check)
    it(name, function()
      for seed = 1, 25 do
        math.randomseed(seed)
        local ok, complaint = pcall(check)
        assert(ok, ("seed %d: %s"):format(seed, tostring(complaint)))
      end
    end)
  end

  describe("random logs of " .. kind, function()
    property("give their values, also when two runs are joined or mixed under labels", function()
      local first, of_first = write(false)
      local second, of_second = write(false)
      assert_gives(parse(format, first), of_first)
      for _, log in ipairs({ first .. second, mixed(labelled(first, 0), labelled(second, 1)) }) do
        local parsed = parse(format, log)
        assert_gives(parsed, of_first, 1)
        assert_gives(parsed, of_second, 2)
      end
    end)

    property(
      "with a fault are faulty beside a sound run, and fail wherever they are cut",
      function()
        local bad, good = write(true), write(false)
        for _, log in ipairs({
          bad .. good,
          good .. bad,
          mixed(labelled(good, 0), labelled(bad, 1)),
        }) do
          assert.is_nil((parse(format, log).message or "not tested"):match("^not tested.*"))
        end
        for _ = 1, 12 do
          assert.equal("failed", parse(format, bad:sub(1, math.random(0, #bad))).status)
        end
      end
    )

    property("never change a number when they are cut", function()
      local log, expected = write(false)
      for _ = 1, 12 do
        local parsed = parse(format, log:sub(1, #log - math.random(math.random(#log))))
        -- A whole log of perftest's server is a result, but has only the last size.
        for name, value in pairs(parsed.status == "passed" and values(parsed) or {}) do
          assert.equal(expected[name] or value, value, name)
        end
      end
    end)

    property("fail if a run stops early and a whole one follows", function()
      local log = write(false)
      local cut = log:sub(1, math.random(#log // 4, #log // 3))
      assert.equal("failed", parse(format, cut .. "\n" .. write(false)).status)
    end)
  end)
end
