-- The core's integration of samples. The times are made up, so the machine's load plays no part.
local read = require("tidemark.core").telemetry.read
local sampled = require "spec.support.sampled"
local samples = require "spec.support.samples"

local IDLE = 60

-- Samples a curve with the sampler's default pauses, and calls that take up to 30 ms.
local function play(seconds, watts_at, clock)
  local log, time = sampled.new(clock), -1
  local function sample()
    local takes = 0.005 + 0.025 * math.random()
    time = time + takes
    local watts = (time < 0 or time > seconds) and IDLE or watts_at(time)
    log:call("nvidia", time, sampled.gpus({ ("%.2f W"):format(watts) }), { takes = takes })
    time = time + math.max(0.02, math.min(1, time / 50))
  end
  sample()
  time = 0
  log:mark("from", 0)
  while time < seconds do
    sample()
  end
  log:mark("to", seconds):mark("end", seconds)
  sample()
  return log:text()
end

local function joules(text)
  local gpu = assert(read(text)).nvidia[1]
  assert.is_nil(gpu.fault)
  return gpu.energy.value
end

local function assert_within(share, expected, found)
  assert.near(expected, found, share * expected)
end

describe("the energy of a known curve", function()
  before_each(function()
    math.randomseed(16)
  end)

  it("is within 0.1% for ramps, up or down", function()
    for _ = 1, 50 do
      local seconds, first, last =
        1 + 60 * math.random(), math.random(70, 700), math.random(70, 700)
      local found = joules(play(seconds, function(time)
        return first + (last - first) * time / seconds
      end))
      assert_within(0.001, seconds * (first + last) / 2, found)
    end
  end)

  it("is within 2% for two steps, wherever they fall", function()
    for _ = 1, 100 do
      local seconds = 5 + 60 * math.random()
      local up, down = seconds * 0.4 * math.random(), seconds * (0.6 + 0.4 * math.random())
      local found = joules(play(seconds, function(time)
        return time >= up and time < down and 400 or 200
      end))
      assert_within(0.02, 200 * seconds + 200 * (down - up), found)
    end
  end)

  it("takes nothing from the idle time around a short window", function()
    for _ = 1, 50 do
      local seconds = 0.3 + math.random()
      assert_within(
        0.001,
        700 * seconds,
        joules(play(seconds, function()
          return 700
        end))
      )
    end
  end)

  it("does not depend on the time of day, which may step or be unknown", function()
    for _ = 1, 50 do
      local at, by = 10 * math.random(), math.random(-7200, 7200)
      local is_known = math.random(4) > 1
      local found = joules(play(10, function(time)
        return 100 + 20 * time
      end, function(time)
        return is_known and 1.7e9 + time + (time > at and by or 0) or 0
      end))
      assert_within(0.003, 2000, found)
    end
  end)

  it("is the same, or has no end, wherever the file is cut off", function()
    local text = play(1, function(time)
      return 100 + 300 * time
    end)
    for size = 0, #text do
      local node = assert(read(text:sub(1, size)))
      assert.is_true(not node.has_ended or node.nvidia[1].energy.value == joules(text))
    end
  end)
end)

describe("a counter of RAPL", function()
  it("gives the exact energy however often it wraps around", function()
    math.randomseed(16)
    for _ = 1, 100 do
      local range, watts = math.random(1000, 3000) * 1000000, math.random(50, 900)
      local start = math.random(0, range - 1)
      local text = sampled.ten_seconds(function(second)
        local counter = (start + watts * second * 1000000) % range
        return ("device,counter,range\npackage0,%d,%d"):format(counter, range)
      end, "rapl")
      local zone = read(text).rapl[1]
      assert.same({ nil, 10 * watts }, { zone.fault, zone.energy.value })
    end
  end)

  it("is not taken to have wrapped when it was reset", function()
    local text = sampled.ten_seconds(function(second)
      return ("device,counter,range\npackage0,%d,262143999938"):format(second % 6 * 100000000)
    end, "rapl")
    assert.equal("reset", read(text).rapl[1].fault)
  end)
end)

describe("the reader of samples", function()
  it("finds its columns among the 212 of a real H100", function()
    for name, watts in pairs({ load = 625.68, idle = 69.85 }) do
      local csv = samples.read("nvidia-smi/h100-" .. name .. ".csv")
      if not csv then
        return pending("the samples are not here")
      end
      local gpu = read(sampled.ten_seconds(function()
        return csv
      end)).nvidia[1]
      assert.near(10 * watts, gpu.energy.value, name == "load" and 1e-6 or 10)
      assert.same({ "0", 11, 0 }, { gpu.index, gpu.heat.samples, gpu.heat.value })
    end
  end)

  it("refuses more than 256 devices", function()
    local cells = {}
    for index = 1, 257 do
      cells[index] = "1 W"
    end
    local text = sampled.new():call("nvidia", 0, sampled.gpus(cells)):text()
    assert.same({ nil, "it has more than 256 devices" }, { read(text) })
  end)
end)
