-- Reads gpu-burn's progress and its verdict. The progress is judged too, since gpu-burn calls a GPU
-- OK even if it has stopped working.
local log = require "tidemark.parsers.common.log"
local quantities = require "tidemark.parsers.common.quantities"
local stats = require("tidemark.core").stats
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local higher, hidden, lower = quantities.higher, quantities.hidden, quantities.lower

local M = { reads = "the output of gpu-burn" }

local METRICS = {
  higher("gflops", "Gflop/s", "median"),
  hidden(higher("last_gflops", "Gflop/s", "rate")),
  lower("max_temperature", "C", "hottest"),
  hidden(lower("last_temperature", "C", "temperature")),
  lower("errors", nil, "errors"),
}

-- A worker that cannot start for one of these reasons dies through no fault of its GPU.
local SETUP_ERRORS = { "compare kernel", "load module", "out of memory" }

local TOO_MANY_DIGITS = ("%d"):rep(19)

---@class BurnedGpu
---@field rates number[]  one for each report of its worker
---@field count integer  of the products that it has computed
---@field errors number
---@field recent_errors number  those since the last summary
---@field reported_at number  in percent of the run's time
---@field longest_wait number  for one of its reports, in percent too
---@field rate? number
---@field median? number
---@field temperature? number
---@field hottest? number
---@field has_died? boolean

---@class Burn
---@field gpus BurnedGpu[]
---@field percent number
---@field listed integer  how many GPUs nvidia-smi listed at the start
---@field devices integer[]  those that workers say they have opened
---@field verdicts string[]
---@field tested? integer  how many verdicts are announced
---@field cannot_start? boolean
---@field error? string  what a worker said as it died
---@field alarm? Line  the first that shows a fault, in case it is too damaged to decode

local function has_any(written, phrases)
  return tables.any(phrases, function(phrase)
    return written:find(phrase, 1, true)
  end)
end

---Returns nothing unless the line is whole, with an entry for each GPU in each of its three lists.
---@return { percent: number, [integer]: table }?
local function decode_progress(written)
  local percent, work, errors, temperatures =
    written:match("^%s*(%d+%.?%d*)%%%s+proc'd: ([^:]*)errors: ([^:]*)temps: (.*)")
  if not percent or written:find(TOO_MANY_DIGITS) then
    return nil
  end
  local progress = { percent = tonumber(percent) }
  local next_errors = errors:gmatch("%-?%d+")
  local next_temperature = (temperatures:gsub("%-%-", "0 C")):gmatch("%f[%d](%d+) C")
  for count, rate in work:gmatch("(%-?%f[%d]%d+) %((%d+) Gflop/s%)") do
    local wrong, degrees = next_errors(), next_temperature()
    if not wrong or not degrees then
      return nil
    end
    progress[#progress + 1] = {
      count = tonumber(count),
      rate = tonumber(rate),
      errors = tonumber(wrong),
      temperature = tonumber(degrees),
    }
  end
  return progress[1] and not next_errors() and progress or nil
end

---@param gpu BurnedGpu
local function update(gpu, now, percent)
  if now.count == -1 then
    gpu.has_died = true
    return
  elseif now.count ~= gpu.count then
    table.insert(gpu.rates, now.rate)
    gpu.longest_wait = math.max(gpu.longest_wait, percent - gpu.reported_at)
    gpu.count, gpu.rate, gpu.reported_at = now.count, now.rate, percent
  end
  -- The count is a C int, which a badly broken GPU overflows.
  local errors = math.abs(now.errors)
  gpu.errors = gpu.errors + math.max(errors - gpu.recent_errors, 0)
  gpu.recent_errors = errors
  if now.temperature ~= 0 then
    gpu.temperature, gpu.hottest = now.temperature, math.max(gpu.hottest or 0, now.temperature)
  end
end

---@param runs Burn[]
---@return Burn
local function begin_run(runs)
  runs[#runs + 1] = { gpus = {}, percent = 0, listed = 0, devices = {}, verdicts = {} }
  return runs[#runs]
end

local function read_progress(runs, progress)
  local run = runs[#runs]
  local is_other = run
    and run.gpus[1]
    and (#progress ~= #run.gpus or progress.percent < run.percent)
  if not run or run.tested or is_other then
    run = begin_run(runs)
  end
  run.percent = progress.percent
  for index, now in ipairs(progress) do
    run.gpus[index] = run.gpus[index]
      or { rates = {}, count = 0, errors = 0, recent_errors = 0, reported_at = 0, longest_wait = 0 }
    update(run.gpus[index], now, progress.percent)
  end
end

local function read_error(report, runs, line, cause)
  local run = runs[#runs] and not runs[#runs].tested and runs[#runs] or begin_run(runs)
  local is_setup = line.text:find("Couldn't init") and has_any(line.text, SETUP_ERRORS)
  if is_setup or line.text:find("No CUDA devices") then
    run.cannot_start = true
    report:fail_untested_on(line, "gpu-burn cannot start")
  else
    run.error = run.error or text.trim(cause)
  end
end

local function read_other(report, runs, line)
  local run, written = runs[#runs], line.text
  local verdict = written:match("^%s*GPU %d+: (OK)%s*$") or written:match("^%s*GPU %d+: (FAULTY)")
  local cause = written:match("Couldn't init a GPU test: (.*)")
    or written:match("Failure during compute: (.*)")
    or written:match("^No CUDA devices")
  if written:find("^%s*GPU %d+: .*%(UUID") then
    run = run and not written:find("^%s*GPU 0:") and run or begin_run(runs)
    run.listed = run.listed + 1
  elseif cause then
    read_error(report, runs, line, cause)
  elseif written:find("^%s*Tested %d+ GPUs:") then
    run = run and not run.tested and run or begin_run(runs)
    run.tested = tonumber(written:match("%d+"))
  elseif run and run.tested and verdict then
    table.insert(run.verdicts, verdict)
  elseif run and written:find("Summary at:") then
    for _, gpu in ipairs(run.gpus) do
      gpu.recent_errors = 0
    end
  elseif run and written:find("Initialized device %d") then
    table.insert(run.devices, tonumber(written:match("Initialized device (%d%d?%d?)")))
  elseif run and (written:find("(DIED!)", 1, true) or written:find("(WARNING!)", 1, true)) then
    run.alarm = run.alarm or line
  end
end

---srun --label breaks a long line anywhere, so a piece is tried together with the line after it.
local function read_line(report, task, line)
  local written, is_after_return = line.text, line.number == task.number
  local piece = not is_after_return and task.piece
  task.number, task.piece = line.number, nil
  -- Once a worker has died, gpu-burn repeats its line as fast as it can.
  if written == task.repeated then
    return
  end
  local joined = piece and decode_progress(piece .. written)
  local progress = joined or decode_progress(written)
  task.repeated = not joined and progress and written
  task.piece = not progress and is_after_return and written
  if progress then
    read_progress(task.runs, progress)
  end
  -- Progress has no line end, so a worker's error may follow it on the same line.
  read_other(report, task.runs, line)
end

---@param run Burn
---@param gpu BurnedGpu
---@return string? fault
local function fault_of(run, gpu, verdict, most_reports)
  if gpu.errors > 0 then
    return ("computed %s"):format(text.plural(gpu.errors, "wrong value"))
  elseif gpu.has_died then
    return not run.cannot_start and "died" or nil
  elseif verdict == "FAULTY" then
    return "is FAULTY"
  elseif #gpu.rates == 0 then
    return most_reports >= 4 and "did no work" or nil
  elseif run.percent - gpu.reported_at > 10 + 2 * gpu.longest_wait then
    return ("stopped working after %g%% of the time"):format(gpu.reported_at)
  end
end

---@param report Report
---@param run Burn
local function add_run(report, run)
  local faults, most_reports = {}, 0
  for _, gpu in ipairs(run.gpus) do
    most_reports = math.max(most_reports, #gpu.rates)
  end
  report:begin_table()
  for index, gpu in ipairs(run.gpus) do
    -- With -i, gpu-burn calls its only GPU 0, whichever it is.
    local number = #run.gpus == 1 and run.devices[1] or index - 1
    local fault = fault_of(run, gpu, run.verdicts[index], most_reports)
    faults[#faults + 1] = fault and ("GPU %s %s"):format(number, fault)
    -- The first rate includes the time to start.
    if #gpu.rates > 1 then
      gpu.median = stats.median(table.move(gpu.rates, 2, #gpu.rates, 1, {}))
    else
      report:fail_untested(nil, "GPU %s reported fewer than two rates; burn for longer", number)
    end
    report:add_all(METRICS, gpu, { gpu = number })
  end
  report:add(quantities.plain("gpus"), run.tested)
  if faults[1] then
    report:fail(nil, "%s", table.concat(faults, ", ") .. (run.error and ": " .. run.error or ""))
  elseif run.error then
    report:fail(nil, "a worker failed: %s", run.error)
  elseif run.cannot_start then
    return
  elseif run.alarm then
    report:fail_on(run.alarm, "a GPU died or computed wrong values")
  elseif run.tested ~= #run.verdicts then
    report:fail_cut("a run lacks a verdict for each GPU; runs at the same time need `srun --label`")
  elseif run.tested ~= #run.gpus or run.percent < 100 then
    report:fail(nil, "the progress of a run's GPUs is missing, or stops before 100%%")
  elseif run.listed > run.tested then
    report:warn("gpu-burn tested %d of the %d GPUs that it lists", run.tested, run.listed)
  end
end

---The log is not kept in memory, since it can grow to gigabytes after a worker has died.
---@param report Report
---@param paths string[]
function M.read(report, paths)
  for _, path in ipairs(paths) do
    local tasks, by_rank = {}, {}
    local is_readable = log.each(report, path, "^", function(line)
      local rank = line.rank or "none"
      if not by_rank[rank] then
        by_rank[rank] = { runs = {} }
        tasks[#tasks + 1] = by_rank[rank]
      end
      read_line(report, by_rank[rank], line)
    end)
    local runs = tables.flat_map(tasks, tables.field("runs"))
    if is_readable and #runs == 0 then
      report:refuse_kind()
    end
    for _, run in ipairs(runs) do
      add_run(report, run)
    end
  end
end

return M
