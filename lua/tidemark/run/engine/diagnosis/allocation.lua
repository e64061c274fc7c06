-- Holds the allocation of a diagnosis: asks for one when there is none, hands trials over to it,
-- and gives up the hosts that it has lost.
local batches = require "tidemark.run.engine.batches"
local packs = require "tidemark.job.packs"
local tables = require "tidemark.util.tables"

local M = {}

---@param diagnosis DiagnosisState
---@return string[] hosts  that are not lost
local function hosts_left(diagnosis)
  return tables.without(diagnosis.hosts, tables.keys(diagnosis.lost))
end

---@param driver Driver
function M.release(driver)
  local held = driver.state.diagnosis.held
  if held then
    driver.session:release(held)
    driver:record({ event = "release" })
  end
end

---A driver that finds no attempt open knows nothing of the job. If that has ended, the next round
---comes back unstarted, and a new job follows.
---@param held Submission
---@return boolean
function M.has_ended(held)
  return tables.any(held.round and held.round.attempts or {}, function(attempt)
    local job_state = attempt.job_state or {}
    local is_gone = job_state.phase and job_state.phase ~= "running"
    return is_gone or job_state.is_completing or attempt.stopping
  end)
end

---A host that is only drained stays in the allocation that has it, and so can still be measured.
---One that failed does not come back to it, even if it is in service again.
---@param driver Driver
function M.note_losses(driver)
  local diagnosis, lost = assert(driver.state.diagnosis), {}
  local hosts, held = hosts_left(diagnosis), diagnosis.held
  local outages = driver.session:outages(hosts, driver.unit_of(diagnosis.rounds[1][1]).request)
  local has_begun = tables.any(diagnosis.rounds[1], function(trial)
    return trial.attempts > 0
  end)
  local attempts = held and held.round and held.round.attempts or {}
  local kept = (attempts[#attempts] or {}).job_state and attempts[#attempts].job_state.hosts
  local is_kept = tables.set(kept or hosts)
  for _, host in ipairs(hosts) do
    local outage = outages[host] or not is_kept[host] and { why = "is in service again" }
    local has_died = has_begun and (not is_kept[host] or outage and outage.is_down) or nil
    if has_died or outage and not held then
      lost[host] = { why = outage.why, has_died = has_died }
    end
  end
  if next(lost) then
    driver:record({ event = "lose", hosts = lost })
  end
end

---Each driver hands the newest round over, since the one before may have died before it could.
---@param driver Driver
---@param held Submission
function M.hand_over(driver, held)
  local round = assert(held.round)
  if not round.seconds then
    round.seconds = driver.unit_of(round.attempts[1].trial).request.time
    driver.session:hand_over(held, round)
  end
end

---A budget reserves all that an allocation can cost, so a shorter one is tried if that is too much.
---@param driver Driver
---@param trials Trial[]
---@param limits Limits
---@return Request? request  nil if the trials have to wait, or were skipped
local function affordable(driver, trials, limits)
  local diagnosis, own = assert(driver.state.diagnosis), driver.unit_of(trials[1]).request
  local hosts, longest = hosts_left(diagnosis), limits.longest(own.partition)
  for rounds = diagnosis.rounds_per_job, 1, -1 do
    local request = tables.merge(own, { nodelist = hosts, count = #hosts })
    request.time, request.exclude = math.min(longest, packs.seconds(own.time, rounds)), nil
    local answer = not limits.admit or limits.admit(trials, { is_held = true, request = request })
    if type(answer) ~= "table" then
      return answer and request or nil
    elseif rounds == 1 then
      driver:stop(trials, answer)
    end
  end
end

---@param driver Driver
---@param trials Trial[]
---@return integer steps  of Slurm's, which limits how many one job may start
local function count_steps(driver, trials)
  local steps = 0
  for _, trial in ipairs(trials) do
    steps = steps + (driver.unit_of(trial).steps or 0)
  end
  return steps
end

---@param driver Driver
---@param trials Trial[]  that share no host
---@param limits Limits
function M.start(driver, trials, limits)
  local diagnosis = assert(driver.state.diagnosis)
  local earlier = diagnosis.held and batches.trials_of(diagnosis.held.attempts)
  if earlier and count_steps(driver, tables.extend(earlier, trials)) > limits.steps() then
    M.release(driver)
  end
  local request = not diagnosis.held and affordable(driver, trials, limits)
  if request then
    local name = driver:next_name()
    driver:record({ event = "hold", name = name, time = driver.date(), request = request })
  end
  local held = diagnosis.held
  if not held then
    return
  end
  driver:record({ event = "hand_over", trials = tables.map(trials, tables.field("id")) }, true)
  if request then
    local batch = { is_held = true, request = request, jobs = { trials }, after = {} }
    batch.trial_seconds = driver.unit_of(trials[1]).request.time
    driver.allocations = driver.allocations + (driver:send(held, batch, {}) and 1 or 0)
  end
  if diagnosis.held then
    M.hand_over(driver, held)
  end
end

return M
