-- Which figures a trial gets from what its samplers wrote.
local judges = require "tidemark.run.measure.judge"
local sampled = require "spec.support.sampled"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local PER_JOULE = {
  per_joule = {
    value = function(m)
      return 6000 / m.gpu_energy
    end,
  },
  per_kilojoule = {
    value = function(m)
      return 1000 * m.per_joule
    end,
  },
}

local function steady()
  return sampled.gpus({ "100.00 W", "200.00 W" })
end

local SOUND = sampled.ten_seconds(steady)

-- The node's samples are steady, but for the fifth second.
local function with_fifth(csv, options)
  return sampled.ten_seconds(function(second)
    if second == 5 then
      return csv, options
    end
    return steady()
  end)
end

-- One GPU is sampled at each of these times, and the last ends the measured part.
local function sampled_at(times, watts_at)
  local log = sampled.new():mark("from", 0)
  for _, time in ipairs(times) do
    log:call("nvidia", time, sampled.gpus({ watts_at(time) .. " W" }))
  end
  return log:mark("to", times[#times]):mark("end", times[#times]):text()
end

-- Returns the values by "NAME HOST DEVICE", the warnings and the outcome.
local function judge(nodes, fields, notes, request)
  local box, hosts = sandbox.new(), {}
  for index, content in ipairs(nodes) do
    hosts[index] = "n" .. index
    local _ = content and box:write(".telemetry.n" .. index, content)
  end
  box:write(".telemetry", notes or "from \nto \npauses 100 50\n")
  fields = tables.merge({ telemetry = true }, fields)
  local point = { id = "p", nodes = {}, params = {}, request = request }
  local outcome, rows = judges.new(fields):assess(point, {}, { dir = box.dir, hosts = hosts })
  box:remove()
  local values = {}
  for _, row in ipairs(rows) do
    values[table.concat({ row.name, row.key.host, row.key.device }, " ")] = row.value
  end
  return values, table.concat(outcome.warnings or {}, "\n"), outcome
end

local SLURM = "from \nto \npauses 100 50\nslurm\n"

describe("telemetry", function()
  it("gives each device's figures, and totals that functions can use", function()
    local values, warnings = judge({ SOUND, SOUND }, { metrics = PER_JOULE })
    assert.same(
      { 2000, 100, 0 },
      { values["energy n2 GPU-a1"], values["power n1 GPU-a0"], values["throttled n1 GPU-a1"] }
    )
    assert.same({ 6000, 600, 1000 }, { values.gpu_energy, values.gpu_power, values.per_kilojoule })
    assert.equal("", warnings)
  end)

  for cause, content in
    tables.sorted_pairs({
      ["GPU-a1: it gave no reading"] = with_fifth(sampled.gpus({ "100 W", "[N/A]" })),
      ["GPU-a1: it is missing"] = with_fifth(sampled.gpus({ "100 W" })),
      ["exited with 15: GPU is lost"] = with_fifth("GPU is lost\n", { code = 15 }),
      ["did not answer"] = with_fifth("", { code = 124 }),
      ["a gap of 4.0 s"] = sampled.ten_seconds(function(second)
        return (second < 4 or second > 6) and steady() or nil
      end),
      ["a gap of 5.0 s"] = sampled.ten_seconds(function(second)
        return second <= 5 and steady() or nil
      end),
      ["its sampler died"] = SOUND:sub(1, #SOUND // 2),
      ["its sampler did not start"] = false,
      ["does not list the job's GPU 2"] = "visible nvidia 0,1,2\n" .. SOUND,
      ["none of its GPUs"] = "\nunallocated gpus\n" .. SOUND,
      ["no energy counter"] = sampled.ten_seconds(function() end),
    })
  do
    it("gives no total, and passes the trial, when it must say: " .. cause, function()
      local metrics = tables.merge(PER_JOULE, {
        count = {
          value = function(m)
            return #m.energy
          end,
        },
      })
      local values, warnings, outcome = judge({ SOUND, content }, { metrics = metrics })
      assert.equal("passed", outcome.status)
      assert.equal(1000, values["energy n1 GPU-a0"])
      assert.same({}, { values.gpu_energy, values.gpu_power, values.per_kilojoule, values.count })
      assert.matches(cause, warnings, 1, true)
      assert.matches("metrics.per_kilojoule: it has no value", warnings, 1, true)
    end)
  end

  it("still fails a function for a mistake of its own", function()
    local metrics = {
      any = {
        value = function(m)
          return m.node_energy or m.gpu_energy
        end,
      },
      a_mistake = {
        value = function(m)
          return m.any + nil
        end,
      },
    }
    assert.equal("failed", select(3, judge({ SOUND }, { metrics = metrics })).status)
  end)

  it("lets no bound pass on a part of the devices", function()
    local fields = { expect = { { metric = "throttled", max = 0 } } }
    assert.equal("passed", select(3, judge({ SOUND, SOUND }, fields)).status)
    assert.equal("expect", select(3, judge({ SOUND, false }, fields)).reason)
  end)

  it("gives a search no score if its objective is missing", function()
    local by_name, by_function = { metric = "gpu_energy" }, { reward = PER_JOULE.per_joule.value }
    for _, search in ipairs({ by_name, by_function }) do
      assert.is_table(select(3, judge({ SOUND }, { search = search })).score)
      local _, _, outcome = judge({ false }, { search = search })
      assert.same({ "passed" }, { outcome.status, outcome.score })
    end
  end)

  it("counts only the job's own GPUs, and all of those", function()
    assert.equal(2000, judge({ "visible nvidia 1\n" .. SOUND }).gpu_energy)
    assert.equal(1000, judge({ "visible nvidia GPU-a0\n" .. SOUND }).gpu_energy)
    local values, warnings = judge({ SOUND }, {}, SLURM, { gpus_per_node = 4 })
    assert.is_nil(values.gpu_energy)
    assert.matches("the job has 4 GPUs, and only 2 were found", warnings)
  end)

  it("warns if the total covers more GPUs than were asked for", function()
    local values, warnings = judge({ SOUND }, {}, SLURM, { gpus_per_node = 1 })
    assert.equal(3000, values.gpu_energy)
    assert.matches("covers 2 GPUs, which the job can see, though it asked for 1", warnings)
    assert.equal("", (select(2, judge({ SOUND }, {}, SLURM, { gpus_per_node = 2 }))))
  end)

  it("warns if the samples are too far apart for the changes in power", function()
    local function judge_step(to)
      return judge({
        sampled_at({ 0, 2, 4, 6, 8, 10 }, function(time)
          return time < 5 and 200 or to
        end),
      })
    end
    local values, warnings = judge_step(600)
    assert.equal(4000, values.gpu_energy)
    assert.matches("a coarse figure for n1 GPU-a0: it may be 10% off", warnings, 1, true)
    assert.equal("", (select(2, judge_step(220))))
  end)

  it("allows a gap of a fiftieth of a long trial, and no more", function()
    for gap, joules in pairs({ [6] = 40000, [10] = false }) do
      local times = { 0 }
      for time = gap, 400, 2 do
        table.insert(times, time)
      end
      local content = sampled_at(times, function()
        return 100
      end)
      assert.equal(joules, judge({ content }).gpu_energy or false)
    end
  end)

  it("marks heat that it saw before its sampler died", function()
    local hot = with_fifth(sampled.gpus({ "100 W" }, "0x40"))
    local values, warnings = judge({ (hot:gsub("to [^\n]*\nend [^\n]*\n$", "")) })
    assert.same({}, values)
    assert.matches("^throttled: heat slowed down n1 GPU%-a0 for 1 s\n.*its sampler died", warnings)
  end)

  it("does not guess which of AMD's GPUs are the job's", function()
    local both = sampled.ten_seconds(function()
      return "gpu,socket_power\n0,100\n1,500\n"
    end, "amd")
    assert.equal(6000, judge({ "visible amd 0,1\n" .. both }).gpu_energy)
    local values, warnings = judge({ "visible amd 1\n" .. both })
    assert.same({}, values)
    assert.matches("may number GPUs differently", warnings)
  end)

  it("marks heat, but neither a power cap nor a power brake", function()
    for mask, seconds in pairs({
      ["0x24"] = 1,
      ["0x0000000000000048"] = 1,
      ["0x4"] = 0,
      ["0x88"] = 0,
    }) do
      local values, warnings = judge({ with_fifth(sampled.gpus({ "100 W", "200 W" }, mask)) })
      assert.equal(seconds, values["throttled n1 GPU-a0"])
      assert.equal(seconds > 0, warnings:find("^throttled: ") ~= nil)
    end
  end)

  it("sees heat between two samples by the driver's counters", function()
    local values = judge({
      sampled.ten_seconds(function(second)
        local title = sampled.HEADER .. ", clocks_event_reasons_counters.hw_thermal_slowdown [us]\n"
        return title
          .. ("0, GPU-a, 9 W, 0x0, %d us"):format(
            second < 0 and 0 or second < 5 and 7000000 or 7250000
          )
      end),
    })
    assert.equal(0.25, values["throttled n1 GPU-a"])
  end)

  it("reads amd-smi, whose THROTTLED may be a power cap", function()
    local function node(title, cell)
      return sampled.ten_seconds(function(second)
        return ("A preamble\ngpu,clocks,socket_power,%s\r\n"):format(title)
          .. ('0,"[1, 2]",550,%s\r\n'):format(cell or math.min(second + 1, 3))
      end, "amd")
    end
    local values, warnings = judge({ node("throttle_status", "THROTTLED") })
    assert.same({ 5500, "" }, { values.gpu_energy, warnings, values["throttled n1 gpu0"] })
    assert.equal(2, judge({ node("socket_thermal_accumulated") })["throttled n1 gpu0"])
  end)

  it("keeps the scopes of Cray's counters apart, and notices their restart", function()
    local function node(restart)
      return sampled.ten_seconds(function(second)
        local rows = "device,counter,startup\nenergy,%d,@\ncpu_energy,%d,@\naccel0_energy,%d,@"
        local time = second + 1
        return (
          rows:format(900 * time, 200 * time, 500 * time):gsub("@", second < restart and 1 or 2)
        )
      end, "cray")
    end
    local values = judge({ node(99) })
    assert.same(
      { 9000, 2000, 5000 },
      { values.node_energy, values.cpu_energy, values["energy n1 accelerator0"] }
    )
    assert.same({}, (judge({ node(5) })))
    assert.matches("any other job", (select(2, judge({ node(99) }, {}, SLURM, {}))))
  end)

  it("takes Slurm's figure only if it is one, and for all of the nodes", function()
    for row, joules in pairs({
      ["2|812"] = 812,
      ["1|812"] = false,
      ["2|0"] = false,
      ["2|18446744073709551614"] = false,
    }) do
      local notes = SLURM .. "sacct 7.2|COMPLETED|" .. row .. "\n"
      assert.equal(joules, judge({ SOUND, SOUND }, {}, notes, {}).slurm_energy or false)
    end
  end)

  it("gives no figure for marks that were not the trial's", function()
    local values, warnings = judge({ SOUND }, { telemetry = { from = "go" } })
    assert.same({}, values)
    assert.matches("other marks", warnings)
  end)
end)
