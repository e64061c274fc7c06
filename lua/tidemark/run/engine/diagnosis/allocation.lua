-- Holds the allocation of a diagnosis: asks for one when there is none, hands trials over to it,
-- and gives up the hosts that it has lost.
local batches = require "tidemark.run.engine.batches"
local packs = require "tidemark.job.packs"
local tables = require "tidemark.util.tables"

local M = {}

---While the job is queued, Slurm is asked about its hosts this often.
local QUEUE_CHECK_SECONDS = 30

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

---@param driver Driver
---@param hosts string[]
---@return table<string, Outage>
local function outages_of(driver, hosts)
  local wanted = driver.unit_of(driver.state.diagnosis.rounds[1][1]).request
  return driver.session:outages(hosts, wanted)
end

---Slurm takes a host that fails out of the job, and may have it back in service a moment later.
---@param driver Driver
---@param held Submission
function M.note_deaths(driver, held)
  local hosts = hosts_left(assert(driver.state.diagnosis))
  local kept = held.request.nodelist
  for _, attempt in ipairs(held.round and held.round.attempts or {}) do
    local seen = attempt.job_state and attempt.job_state.hosts
    kept = seen and seen[1] and #seen < #kept and seen or kept
  end
  local dead, lost = tables.without(hosts, kept), {}
  local outages = dead[1] and outages_of(driver, dead)
  for _, host in ipairs(dead) do
    lost[host] =
      { why = outages[host] and outages[host].why or "is in service again", has_died = true }
  end
  if dead[1] then
    driver:record({ event = "lose", hosts = lost })
  end
end

---A queued job is given up if it waits for a few hosts that have since gone into maintenance or a
---reservation. If most have, there is nothing to be done but to wait.
---@param driver Driver
---@param held Submission  that has open attempts
function M.check_queued(driver, held)
  local attempts, hosts = held.round.attempts, assert(held.request.nodelist)
  local is_queued = (attempts[1].job_state or {}).phase == "queued" and not attempts[1].stopping
  held.checked_at = held.checked_at or driver.now()
  if is_queued and driver.now() - held.checked_at >= QUEUE_CHECK_SECONDS then
    held.checked_at = driver.now()
    local missing = #tables.keys(outages_of(driver, hosts))
    if missing > 0 and 2 * missing <= #hosts then
      driver:stop(batches.trials_of(driver.state:open_attempts()), { status = "pending" })
    end
  end
end

---Gives up the hosts that the next trials cannot have, and the trials that need them. A host that
---is only drained stays in the allocation that has it, and so can still be measured.
---@param driver Driver
---@param round Trial[]  of which none is open
function M.give_up_hosts(driver, round)
  local diagnosis, lost = assert(driver.state.diagnosis), {}
  local has_begun = tables.any(diagnosis.rounds[1], function(trial)
    return trial.attempts > 0
  end)
  for host, outage in pairs(outages_of(driver, hosts_left(diagnosis))) do
    if outage.is_down or not diagnosis.held then
      lost[host] = { why = outage.why, has_died = has_begun and outage.is_down or nil }
    end
  end
  if next(lost) then
    driver:record({ event = "lose", hosts = lost })
  end
  for _, trial in ipairs(next(diagnosis.lost) and round or {}) do
    local host = trial.status == "pending"
      and tables.find(trial.hosts, function(name)
        return diagnosis.lost[name]
      end)
    if host then
      local message = ("%s was lost, and %s"):format(host, diagnosis.lost[host].why)
      driver:stop({ trial }, { status = "skipped", reason = "unavailable", message = message })
    end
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
  else
    driver.allocations = 0
  end
  if diagnosis.held then
    M.hand_over(driver, held)
  end
end

return M
