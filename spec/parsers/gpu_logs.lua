-- Writes logs in the formats of dcgmi, gpu-burn, nvbandwidth and perftest, with the given numbers.
local json = require("tidemark.core").json
local tables = require "tidemark.util.tables"

local M = {}

local function styled(document)
  return json.encode(document, { indent = 2 }) .. "\n"
end

local function dcgm_result(version, gpu, given)
  given = type(given) == "string" and { given } or given
  local result = { status = given[1] }
  if version == 4 then
    result.entity_group, result.entity_id, result.info = "GPU", gpu, given.info and { given.info }
  else
    result.gpu_id, result.info = tostring(gpu), given.info
  end
  result.warnings = given.id
    and {
      {
        warning = ("finding %d on GPU %d"):format(given.id, gpu),
        error_id = given.id,
        error_severity = given.severity,
        error_category = given.category,
      },
    }
  return result
end

-- A test is { category, name, a result for each GPU, summary = ... }.
function M.dcgm_document(version, tests)
  local categories, entities = {}, {}
  for index, test in ipairs(tests) do
    local results = {}
    for number, given in ipairs(test[3]) do
      results[number] = dcgm_result(version, number - 1, given)
      entities[number] = { entity_id = number - 1 }
    end
    local entry = { name = test[2], results = results, test_summary = test.summary }
    categories[index] = { category = test[1], tests = { entry } }
  end
  if version == 3 then
    return { ["DCGM GPU Diagnostic"] = { test_categories = categories }, version = "3.3.9" }
  end
  return {
    ["DCGM Diagnostic"] = { test_categories = categories },
    entity_groups = { { entity_group = "GPU", entities = entities } },
    metadata = { version = "4.2.3" },
  }
end

function M.dcgm(version, tests)
  return styled(M.dcgm_document(version, tests))
end

-- For each GPU, a list of its reports: a rate, { rate, errors = n }, "died", or false for none.
function M.gpu_burn(gpus)
  local out, states, steps = {}, {}, #gpus[1]
  for index in ipairs(gpus) do
    out[index] = ("GPU %d: Model X (UUID: GPU-%d)\n"):format(index - 1, index)
    states[index] = { count = 0, rate = 0, errors = 0 }
  end
  for step = 1, steps do
    local work, errors, temperatures = {}, {}, {}
    for index, state in ipairs(states) do
      local now = gpus[index][step]
      now = type(now) == "number" and { now } or now
      if now == "died" then
        state.count, state.errors = -1, -1
      elseif now then
        state.count, state.rate = state.count + 7, now[1]
        state.errors = state.errors + (now.errors or 0)
      end
      state.is_faulty = state.is_faulty or state.errors ~= 0
      local note = state.count == -1 and " (DIED!)" or state.errors > 0 and " (WARNING!)" or ""
      work[index] = ("%d (%d Gflop/s) "):format(state.count, state.rate)
      errors[index] = state.errors .. " " .. note
      temperatures[index] = step == 1 and "-- " or ("%d C "):format(71 + index - step)
    end
    out[#out + 1] = ("\r%.1f%%  proc'd: %s  errors: %s  temps: %s"):format(
      100 * step / steps,
      table.concat(work, "- "),
      table.concat(errors, "- "),
      table.concat(temperatures, "- ")
    )
    if step % 8 == 2 then
      out[#out + 1] = "\n\tSummary at:   Mon Jan  4 10:15:00 UTC 2027\n\n"
      for _, state in ipairs(states) do
        state.errors = 0
      end
    end
  end
  out[#out + 1] = ("\nKilling processes.. done\n\nTested %d GPUs:\n"):format(#gpus)
  for index, state in ipairs(states) do
    out[#out + 1] = ("\tGPU %d: %s\n"):format(index - 1, state.is_faulty and "FAULTY" or "OK")
  end
  return table.concat(out)
end

local function matrix_of(name, rows)
  local sum = 0
  local cells = tables.map(rows, function(row)
    return tables.map({ table.unpack(row) }, function(value)
      sum = sum + (value or 0)
      return value and ("%.2f"):format(value) or "N/A"
    end)
  end)
  local from = name:find("^device_to_device") and "GPU" or "CPU"
  local total = (name:find("_total$") or #rows == 3 * #rows[1]) and "Total " or ""
  local what = name:find("latency") and "(ns)" or total .. "bandwidth (GB/s)"
  return ("memcpy CE %s(row) -> GPU(column) %s"):format(from, what), cells, sum
end

-- A test is { name, rows }, and is waived if it has no rows. A cell without a value is false.
function M.nvbandwidth(tests)
  local out = { "nvbandwidth Version: v0.8", "Device 0: Model X (00000000:01:00)", "" }
  for _, test in ipairs(tests) do
    out[#out + 1] = test[2] and ("Running %s."):format(test[1]) or "Waived: "
    if test[2] then
      local description, cells, sum = matrix_of(test[1], test[2])
      local header = "  "
      for column in ipairs(cells[1]) do
        header = header .. ("%10d"):format(column - 1)
      end
      tables.extend(out, { description, header })
      for number, row in ipairs(cells) do
        out[#out + 1] = ("%2d" .. ("%10s"):rep(#row)):format(number - 1, table.unpack(row))
      end
      tables.extend(out, { "", ("SUM %s %.2f"):format(test[1], sum), "" })
    end
  end
  return table.concat(out, "\n") .. "\nNOTE: The reported results may not be all there is.\n"
end

-- A test may also have a `status` and a `sum`.
function M.nvbandwidth_json(tests, failure)
  local cases = tables.map(tests, function(test)
    local case = { name = test[1], status = test.status or test[2] and "Passed" or "Waived" }
    if test[2] then
      case.bandwidth_description, case.bandwidth_matrix, case.sum = matrix_of(test[1], test[2])
      case.sum = test.sum or case.sum
    end
    return case
  end)
  return styled({ nvbandwidth = { testcases = json.array(cases), error = failure } })
end

M.RULE = ("-"):rep(87)

-- One end of a test. `rates` are for the sizes 2, 4, 8 and so on; `pair` tells tests apart.
function M.perftest(given)
  local unit, pair = given.unit or "Gb/sec", given.pair or 1
  local here, there = 2 * pair, 2 * pair + 1
  local out = {}
  if given.is_server then
    out, here, there = { "", "* Waiting for client to connect... *" }, there, here
  end
  local address = " %s address: LID 0x01 QPN 0x%04x PSN 0x%x RKey 0x01"
  local header = " #bytes     #iterations    BW peak[%s]    BW average[%s]   MsgRate[Mpps]"
  tables.extend(out, {
    M.RULE,
    ("                    %s Test"):format(given.test or "RDMA_Write BW"),
    " Dual-port       : OFF\t\tDevice         : " .. (given.device or "mlx5_0"),
    given.is_server and " CQ Moderation   : 1" or " TX depth        : 128",
    M.RULE,
    address:format("local", here, here),
    address:format("remote", there, there),
    M.RULE,
    given.header or header:format(unit, unit),
  })
  tables.extend(out, given.rows)
  for power, rate in ipairs(given.rates or {}) do
    if not given.is_server or power == #given.rates then
      local row = " %-7d    5000     %-7.2f      %-7.2f\t\t   0.250000"
      out[#out + 1] = row:format(1 << power, given.peak or rate + 1, rate)
    end
  end
  return table.concat(out, "\n") .. "\n" .. M.RULE .. "\n"
end

return M
