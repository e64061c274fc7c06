-- What the parsers of the acceptance tools call faulty, not tested and sound.
local gpu_logs = require "spec.parsers.gpu_logs"
local json = require("tidemark.core").json
local reading = require "spec.parsers.reading"

local edit, parse, values = reading.edit, reading.parse, reading.values

-- Returns checks of the three verdicts, each with its message.
local function judged(format)
  local function failing(is_untested)
    return function(log, part)
      local parsed = parse(format, log)
      assert.matches(part, parsed.message or "it passed", 1, true)
      assert.equal(is_untested, parsed.message:find("^not tested: ") ~= nil, parsed.message)
      assert.is_nil(parsed.is_unreadable)
      return parsed
    end
  end
  local function sound(log, warning)
    local parsed = parse(format, log)
    assert.is_nil(parsed.message)
    assert.equal(warning ~= nil, parsed.warnings ~= nil)
    assert.matches(warning or "", table.concat(parsed.warnings or {}, "\n"), 1, true)
    return values(parsed)
  end
  return failing(false), failing(true), sound
end

describe("dcgm", function()
  local faulty, untested, sound = judged("dcgm")
  local PERSISTENCE = { "Fail", id = 29, severity = 5, category = 8 }

  for _, version in ipairs({ 3, 4 }) do
    local function log(software, memory, pcie)
      return gpu_logs.dcgm(version, {
        { "Deployment", "software", { "Pass", software } },
        { "Hardware", "memory", { "Pass", memory } },
        { "Integration", "pcie", { "Pass", pcie } },
      })
    end

    it(version .. " tells a fault from a setting", function()
      sound(log(PERSISTENCE, "Pass", "Pass"), "GPU 1, software: finding 29")
      local memory = { "Fail", id = 58, severity = 2, category = 10 }
      faulty(log(PERSISTENCE, memory, "Pass"), "GPU 1, memory: finding 58")
      faulty(log(memory, "Skip", "Skip"), "GPU 1, software: finding 58")
      local width = { "Fail", id = 46, severity = 5, category = 13 }
      faulty(log("Pass", "Pass", width), "GPU 1, pcie: finding 46")
      untested(log({ "Fail", id = 20, severity = 5 }, "Pass", "Pass"), "finding 20")
      untested(log("Pass", { "Fail", id = 55, severity = 5 }, "Pass"), "memory: finding 55")
    end)

    it(version .. " fails a bad status that has no reason", function()
      for _, status in ipairs({ "Fail", "Warn", "Other" }) do
        faulty(log("Pass", status, "Pass"), "GPU 1, memory: " .. status)
      end
    end)

    it(version .. " passes no GPU whose hardware tests were all skipped", function()
      untested(log("Pass", "Skip", "Skip"), "GPU 1 passed no test")
      untested(gpu_logs.dcgm(version, { { "Deployment", "software", { "Pass" } } }), "level 2")
      local found = sound(log("Pass", "Skip", "Pass"), "skipped memory on GPU 1")
      assert.same({ 1, 1 }, { found["tests_passed gpu=1"], found["tests_skipped gpu=1"] })
    end)
  end

  it("reads numbers that another program has given a decimal point", function()
    local setting = { "Fail", id = 29.0, severity = 5.0 }
    local tests =
      { { "Deployment", "software", { setting } }, { "Hardware", "memory", { "Pass" } } }
    sound(gpu_logs.dcgm(4, tests), "finding 29")
  end)

  it("misses a GPU that is listed but has no result", function()
    local tests = { { "Deployment", "software", { "Pass", "Pass" } }, { "", "pcie", { "Pass" } } }
    untested(gpu_logs.dcgm(4, tests), "GPU 1 passed no test")
  end)

  it("reads findings that only the summary has", function()
    local function log(result, summary)
      return gpu_logs.dcgm(4, { { "Hardware", "memory", { result }, summary = summary } })
    end
    local function summary(severity)
      return { status = "Fail", warnings = { { warning = "why", error_severity = severity } } }
    end
    faulty(log("Pass", summary(2)), "the node, memory: why")
    faulty(log("Pass", { status = "Fail" }), "the node, memory: Fail")
    untested(log("Fail", summary(5)), "GPU 0, memory: why")
  end)

  it("reads the findings of 3.1, which are only text", function()
    local function log(name)
      local results = { { status = "Fail", warnings = "it is off" } }
      local document = gpu_logs.dcgm_document(3, { { "Hardware", "GPU Memory", { "Pass" } } })
      local category = { category = "Deployment", tests = { { name = name, results = results } } }
      table.insert(document["DCGM GPU Diagnostic"].test_categories, category)
      return json.encode(document) .. "\n"
    end
    sound(log("Persistence Mode"), "persistence_mode: it is off")
    faulty(log("Inforom"), "inforom: it is off")
  end)

  it("has tested nothing if the diagnosis broke", function()
    untested('{"DCGM Diagnostic": {"runtime_error": "it is\\npaused"}}\n', "off: it is paused")
    untested("Error: unable to establish a connection to the specified host: x\n", "nv-hostengine")
  end)

  it("judges each of --iterations", function()
    local function log(second, overall)
      local iterations = {}
      for index, result in ipairs({ "Pass", second }) do
        iterations[index] = gpu_logs.dcgm_document(4, { { "Hardware", "memory", { result } } })
      end
      return json.encode({ iterations = iterations, ["Overall Result"] = overall }) .. "\n"
    end
    assert.equal(1, sound(log("Pass", "Pass"))["tests_passed gpu=0 table=2"])
    faulty(log("Fail", "Fail"), "GPU 0, memory")
    untested(log("Pass", "Fail"), "stopped after 2 iterations")
  end)
end)

describe("gpu_burn", function()
  local faulty, untested, sound = judged("gpu_burn")
  local function log(second)
    local first = {}
    for step = 1, 10 do
      first[step], second[step] = 500, second[step] or false
    end
    return gpu_logs.gpu_burn({ first, second })
  end
  local STEADY = { 100, 500, 500, 500, 500, 500, 500, 500, 500, 500 }

  it("adds up errors over the summaries, whatever the verdict says", function()
    local wrong = { { 1, errors = 2 }, { 1, errors = 3 }, 1, { 1, errors = 1 }, 1, 1, 1, 1, 1, 1 }
    local parsed = faulty(edit(log(wrong), "FAULTY", "OK"), "GPU 1 computed 6 wrong values")
    assert.equal(0, values(parsed)["errors gpu=0"])
  end)

  it("fails a GPU that is FAULTY, dies, stops or never starts", function()
    faulty(edit(log(STEADY), "1: OK", "1: FAULTY"), "GPU 1 is FAULTY")
    faulty(edit(log({ 1, 1, "died" }), "FAULTY", "OK"), "GPU 1 died")
    faulty(log({ 1, 1, 1 }), "GPU 1 stopped working after 30% of the time")
    faulty(log({}), "GPU 1 did no work")
  end)

  it("blames no GPU for a worker that cannot start, or for a short run", function()
    local function dying(cause)
      return edit(log({ "died" }), "\r20.0", "Couldn't init a GPU test: " .. cause .. "\n\r20.0")
    end
    untested(dying("Error in couldn't find compare kernel: compare.ptx"), "compare.ptx")
    faulty(dying("uncorrectable ECC error"), "GPU 1 died: uncorrectable ECC error")
    untested("No CUDA devices\n", "cannot start")
    untested(gpu_logs.gpu_burn({ { 100 } }), "burn for longer")
  end)

  it("names the GPU of -i, and says that the others were left out", function()
    local one = edit(gpu_logs.gpu_burn({ STEADY }), "done", "Initialized device 1 with 9 MB")
    local found = sound(edit(one, "\r", "GPU 1: X (UUID: b)\n\r"), "tested 1 of the 2 GPUs")
    assert.equal(500, found["gflops gpu=1"])
  end)
end)

describe("nvbandwidth", function()
  local faulty, untested, sound = judged("nvbandwidth")
  local HOST, PEERS = "host_to_device_memcpy_ce", "device_to_device_memcpy_read_ce"
  local GOOD = { HOST, { { 50, 51 } } }

  for form, write in pairs({ text = gpu_logs.nvbandwidth, JSON = gpu_logs.nvbandwidth_json }) do
    it("says what its " .. form .. " leaves out", function()
      sound(write({ GOOD, { PEERS } }), "waived 1 test")
      untested(write({ { PEERS } }), "ran no test")
      local apart = { { false, 9, false }, { 9, false, false }, { false, false, false } }
      untested(write({ { PEERS, apart } }), "no value for GPU 2")
      apart[2][3], apart[3][2] = 9, 9
      sound(write({ { PEERS, apart } }), "no value in 2 cells")
      sound(write({ { PEERS, { { 0, 9 }, { 9, 0 } } } }))
    end)

    it("fails damaged cells in its " .. form, function()
      faulty(edit(write({ GOOD }), "51.00", "-nan"), "bandwidth is '-nan'")
      untested(edit(write({ GOOD }), "51.00", "15.00"), "do not add up")
      faulty(" Invalid value when checking the pattern\n" .. write({ GOOD }), "arrived wrong")
    end)
  end

  it("fails a test of the JSON that has not passed", function()
    for _, status in ipairs({ "Error", "Running" }) do
      faulty(gpu_logs.nvbandwidth_json({ GOOD, { PEERS, status = status } }), PEERS)
    end
    untested(gpu_logs.nvbandwidth_json({ GOOD, { "x", status = "ERROR" } }), "no test x")
    faulty(gpu_logs.nvbandwidth_json({ GOOD }, "[CUDA_ERROR_ECC] in expression x"), "ERROR_ECC")
    untested(gpu_logs.nvbandwidth_json({}, "[NO_DEVICE] in expression cuInit(0)"), "NO_DEVICE")
  end)

  it("fails a test of the text that has not ended", function()
    local function with(lines)
      return edit(gpu_logs.nvbandwidth({ GOOD }), "NOTE", lines .. "NOTE")
    end
    faulty(with("Running " .. PEERS .. ".\n"), PEERS .. " has not ended")
    faulty(with("Running " .. PEERS .. ".\nError: it broke\n"), PEERS .. ": Error: it broke")
    untested(with("ERROR: Testcase x not found!\n"), "Testcase x")
  end)

  it("parts the three matrices of a bidirectional test, as the text does", function()
    local name, rows = "device_to_device_bidirectional_memcpy_write_ce", {}
    local texts = {}
    for index, suffix in ipairs({ "_write1", "_write2", "_total" }) do
      texts[index] = { name .. suffix, { { false, index }, { index, false } } }
      table.move(texts[index][2], 1, 2, #rows + 1, rows)
    end
    local log = gpu_logs.nvbandwidth(texts):gsub("Running [%w_]+[2l]%.\n", "")
    local expected = sound(log)
    expected["bandwidth_sum test=" .. name .. "_write1"] = nil
    expected["bandwidth_sum test=" .. name .. "_write2"] = nil
    assert.equal(2, expected["bandwidth column=1 row=0 test=" .. name .. "_write2"])
    assert.same(expected, sound(gpu_logs.nvbandwidth_json({ { name, rows, sum = 6 } })))
  end)
end)

describe("perftest", function()
  local faulty, untested, sound = judged("perftest")
  local write, KEY = gpu_logs.perftest, " device=mlx5_0 size=2"
  local GOOD = write({ rates = { 390 } })

  it("knows its units", function()
    local units = { ["MB/sec"] = "MiB/s", ["MiB/sec"] = "MiB/s", ["Gb/sec"] = "Gb/s" }
    for printed, unit in pairs(units) do
      assert.equal(
        unit,
        parse("perftest", write({ unit = printed, rates = { 9 } })).metrics[1].unit
      )
    end
    faulty(GOOD .. write({ unit = "MB/sec", rates = { 9 } }), "units differ")
  end)

  it("has no peak where none was measured, and fails a rate of 0", function()
    assert.is_nil(sound(write({ rates = { 9 }, peak = 0 }))["peak_bandwidth" .. KEY])
    faulty(write({ rates = { 0 } }), "mlx5_0 moved no data")
  end)

  it("takes the client's numbers where the ends differ", function()
    local server = write({ is_server = true, device = "mlx5_9", rates = { 7 } })
    assert.same(sound(GOOD), sound(server .. GOOD))
    assert.same(sound(GOOD), sound(GOOD .. server))
    assert.equal(7, sound(server)["bandwidth device=mlx5_9 size=2"])
  end)

  it("leaves out the extra tables of --report-both", function()
    local extra = write({ rates = { 195 } }):match(" #bytes.*")
    assert.same(sound(GOOD), sound(GOOD .. "\n Local results: \n" .. extra))
  end)

  it("names the adapter that broke off, though its error comes before its table", function()
    local broken = write({ device = "mlx5_1", pair = 2 }):gsub("%-+\n$", "")
    local log = GOOD .. " Completion with error at client\n" .. broken
    faulty(log .. write({ device = "mlx5_2", pair = 3, rates = { 9 } }), "test of mlx5_1 broke off")
  end)

  it("tells a fault from a test that could not start", function()
    faulty(GOOD .. " Port number 1 state is Down\n Couldn't set the link layer\n", "is Down")
    faulty(GOOD .. "VALIDATION: FAILED - 3 error(s)\n", "VALIDATION")
    untested(GOOD .. "Couldn't connect to n2:18515\n", "n2:18515")
    untested(" Did not detect devices \n Unable to find the Infiniband/RoCE device\n", "detect")
    untested("* Waiting for client to connect... *\n", "no client")
    sound(GOOD .. "Failed to destroy resources\n")
  end)

  it("refuses to guess whose rows are whose", function()
    local head, tail = GOOD:match("(.*)( #bytes.*)")
    local other = write({ device = "mlx5_1", pair = 2, rates = { 9 } })
    faulty(head .. other:match("(.*) #bytes") .. tail, "several tests print at once")
    faulty(GOOD .. other:match("[^\n]*\n%-+\n$"), "this size comes twice")
  end)
end)
