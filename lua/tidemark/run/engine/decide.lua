-- Decides what to stop and what to submit next. This module touches nothing, so it is tested
-- without jobs.
local batches = require "tidemark.run.engine.batches"
local rounds = require "tidemark.run.engine.rounds"
local tables = require "tidemark.util.tables"
local waiting = require "tidemark.run.engine.waiting"

local M = {}

---@class Policy  how often a recipe's points run, and how many jobs at once
---@field repeats integer  the most, if there is a `precision`
---@field precision? Precision
---@field seed? integer  of the order of work
---@field warmup integer
---@field retries integer
---@field max_parallel? integer
---@field jobs? integer  from -j
---@field pack? integer  the most rounds in a job
---@field is_held? boolean  its trials get their hosts when they are declared, in one allocation
---@field search? SearchRules
---@field is_acceptance? boolean  its recipe has `acceptance`

---@class Limits  what the backend and the budget allow just now
---@field window number  the most jobs to have with the backend; 0 submits nothing
---@field array fun(): integer  the most jobs in one submission
---@field pack? integer
---@field steps fun(): integer  the most steps that one job may start
---@field longest fun(partition: string?): number  the longest time limit there
---@field ahead? boolean  no driver will stay, so the backend has to keep the order
---@field parallel_jobs? integer  with `ahead`, the most jobs that may run at once
---@field admit? Admission
---@field allocation? string  that the next trial would run in, if that has begun already

---An admission is asked about each job, in the order of work. True submits the job, false holds it
---back for a later decision, and an outcome ends its trials without running them. An admitted job
---may still not be submitted, so a sum over admitted jobs must start anew with each `Limits`.
---`held` stands for an allocation with a request of its own.
---@alias Admission fun(trials: Trial[], held?: table): boolean|Outcome

---@class Pool  members whose trials may share arrays and packs
---@field member Member  the first of them
---@field order MemberOrder  of any of them
---@field limits Limits  with their `pack`
---@field ready Trial[]
---@field jobs Trial[][]  those that are admitted

---@class Decision
---@field stops { trials: Trial[], outcome: Outcome }[]
---@field reopened Trial[]  that have ended, and are to run again beside their partners
---@field batches Batch[]
---@field state State
---@field unit_of fun(trial: Trial): FrozenPoint
---@field limits Limits
---@field package suite_order? table  the module, which only a suite loads
---@field package background table<Member, true>
---@field package jobs table<Member|string, integer>  with the backend, or admitted; also by suite
---@field package shared integer  how many of those count against the run's window
---@field package visited table<Member, true>
---@field package pools Pool[]
---@field package pool_by_key table<string|Member, Pool>
---@field package checks table<string, integer>  of the members that have each key
---@field package reserved integer  the fewest jobs in the run's window that the ready trials need
---@field package room integer  trials that would still fit into those jobs
local Decision = {}
Decision.__index = Decision

---@type MemberOrder
local UNORDERED = { may_submit = true, awaits = {}, follows = {} }

---@param member Member
---@param is_new boolean  no other member of the job has counted it
---@param width? integer  how many jobs it counts as
function Decision:count_job(member, is_new, width)
  width = width or 1
  self.jobs[member] = (self.jobs[member] or 0) + width
  if is_new and not self.background[member] then
    local suite = member:suite_id()
    self.shared, self.jobs[suite] = self.shared + width, (self.jobs[suite] or 0) + width
  end
end

---@param member Member
---@return integer? limit  in a library, on the jobs of the suite that the member comes from
local function suite_limit(member)
  return member.suite and member.suite.max_parallel
end

---@param member Member
---@return number
local function max_parallel(member)
  return member.policy and member.policy.max_parallel or math.huge
end

---@param member Member
---@return boolean  it has more trials left than may run at once
local function is_limited(member)
  return max_parallel(member) < member.unfinished
end

---@param member Member
---@param reserved integer  jobs of the run's window that are spoken for
---@return number jobs  that the member may submit now
function Decision:free_slots(member, reserved)
  local own = self.jobs[member] or 0
  local slots = self.limits.window - (self.background[member] and own or self.shared + reserved)
  if not self.limits.ahead then
    slots = math.min(slots, max_parallel(member) - own)
  end
  if suite_limit(member) and not self.limits.ahead then
    local taken = self.background[member] and own or self.jobs[member:suite_id()] or 0
    slots = math.min(slots, suite_limit(member) - taken)
  end
  return math.max(0, slots)
end

---@param trials Trial[]
---@param outcome Outcome
function Decision:stop(trials, outcome)
  if #trials > 0 then
    table.insert(self.stops, { trials = trials, outcome = outcome })
  end
end

---@param state State
---@param ids string[]  of members
---@return string[] names
local function submissions_of(state, ids)
  return tables.keys(tables.set(tables.map(state:open_attempts(ids), function(attempt)
    return attempt.submission.name
  end)))
end

---No driver will stay, so the backend has to keep the order and the limit on parallel jobs.
---@param pool Pool
---@param formed Batch[]
function Decision:add_dependencies(pool, formed)
  local state, awaits, follows = self.state, pool.order.awaits, pool.order.follows
  local earlier = submissions_of(state, tables.extend(tables.merge(awaits), follows))
  for _, batch in ipairs(formed) do
    batch.awaits, batch.follows = awaits[1] and awaits, follows[1] and follows
    tables.extend(batch.after, earlier)
  end
  local member = pool.member
  local parallel_jobs = math.min(
    self.limits.parallel_jobs or math.huge,
    suite_limit(member) or math.huge,
    is_limited(member) and max_parallel(member) or math.huge
  )
  if self.limits.parallel_jobs then
    batches.throttle(formed, parallel_jobs, tables.keys(state.submissions))
  elseif suite_limit(member) then
    local ids = tables.map(state.members, function(other)
      return other:suite_id() == member:suite_id() and other.id or nil
    end)
    batches.throttle(formed, parallel_jobs, submissions_of(state, ids))
  elseif parallel_jobs < math.huge then
    batches.throttle(formed, parallel_jobs, submissions_of(state, { member.id }))
  end
end

---A background member keeps its jobs to itself, since they may never end. So does a member or suite
---whose `max_parallel` would otherwise apply to the others' jobs in an array or a pack.
---@param member Member
---@param order MemberOrder
---@param pack? integer
---@return string|Member key  of its pool
function Decision:key_of(member, order, pack)
  local suite_order, ahead = self.suite_order, self.limits.ahead
  if not suite_order or self.background[member] or (pack or ahead) and is_limited(member) then
    return member
  end
  local suite = (pack or ahead) and suite_limit(member) and member:suite_id() or ""
  local ties = suite_order.array_key(self.state, member, order, ahead)
  local key = ("%s %q "):format(pack, suite) .. ties
  self.checks[key] = (self.checks[key] or 0) + (order.checks or 0)
  return self.checks[key] // suite_order.MOST_CHECKS .. " " .. key
end

---Adds to the member's pool as many of its trials as the free slots can hold.
---@param member Member  that may submit
---@param order MemberOrder
function Decision:add_member(member, order)
  local limits = self.limits
  local pack = member.policy and member.policy.pack or limits.pack
  local key, size = self:key_of(member, order, pack), pack or 1
  local pool = self.pool_by_key[key]
  local room = pool and -#pool.ready % size or 0
  local wanted = self:free_slots(member, self.reserved) * size + room
  -- Batches under one limit on parallel jobs wait for each other by name, and they get their names
  -- only when they are submitted. So each decision has the batches of one pool.
  local is_throttled = limits.ahead and (limits.parallel_jobs or suite_limit(member))
  local must_wait = is_throttled and self.pools[1] and not pool
  if must_wait or wanted == 0 and limits.window > 0 then
    return
  end
  local ready = waiting.take(self, member, wanted)
  if not pool and ready[1] then
    local own = pack == limits.pack and limits or tables.merge(limits, { pack = pack })
    pool = { member = member, order = order, limits = own, ready = {}, jobs = {} }
    self.pools[#self.pools + 1], self.pool_by_key[key] = pool, pool
  end
  if ready[1] then
    local new_room = -#tables.extend(pool.ready, ready) % size
    local new_jobs = (#ready + new_room - room) // size
    self.reserved = self.reserved + (self.background[member] and 0 or new_jobs)
    self.room = self.room + (key == member and 0 or new_room - room)
  end
end

---@param trial Trial
local function is_undecided(trial)
  local stopping = trial.open and trial.open.stopping
  return trial.status == "pending" and (not stopping or stopping.status == "pending")
end

---@param member Member
function Decision:visit(member)
  if member.unfinished == 0 or self.visited[member] then
    return
  end
  self.visited[member] = true
  local suite_order = self.suite_order
  local order = suite_order and suite_order.of(self.state, member, self.limits.ahead) or UNORDERED
  if order.skip then
    self:stop(tables.filter(member.trials, is_undecided), order.skip)
  elseif order.may_submit then
    self:add_member(member, order)
  end
end

---Once the run's window is full, the remaining members can wait for a later decision. That does not
---hold for those whose jobs may have to be stopped, nor for those that have a window of their own.
---@param open Attempt[]
function Decision:visit_members(open)
  local window = self.limits.window
  for member in self.state:unfinished_members() do
    if window > 0 and self.shared + self.reserved >= window and self.room == 0 then
      break
    end
    self:visit(member)
  end
  for _, attempt in ipairs(open) do
    self:visit(attempt.trial.member)
  end
  for _, member in ipairs(self.state:roles().background) do
    self:visit(member)
  end
end

---A job of rounds that the budget cannot afford is halved, until it can or one round is left.
---@param job PlannedJob
---@param pool Pool
function Decision:admit_job(job, pool)
  local admit, member = self.limits.admit, job[1].member
  local needed = self.shared > 0 and not self.background[member] and job.width or 1
  local answer = self:free_slots(member, 0) >= needed and (not admit or admit(job))
  local halves = type(answer) == "table" and rounds.halves(job)
  if halves then
    self:admit_job(halves[1], pool)
    self:admit_job(halves[2], pool)
  elseif type(answer) == "table" then
    self:stop(job, answer)
  elseif answer then
    self:count_job(member, true, job.width)
    table.insert(pool.jobs, job)
  end
end

---Gives each pool those of its jobs that fit into the slots and the budget.
function Decision:admit_jobs()
  local admit, jobs, pool_of = self.limits.admit, {}, {}
  for _, pool in ipairs(self.pools) do
    for _, job in ipairs(batches.jobs(pool.ready, self.unit_of, pool.limits)) do
      jobs[#jobs + 1], pool_of[job] = job, pool
    end
  end
  if admit then
    table.sort(jobs, function(one, other)
      return one[1].index < other[1].index
    end)
  end
  for _, job in ipairs(jobs) do
    self:admit_job(job, pool_of[job])
  end
end

---@param unit_of fun(trial: Trial): FrozenPoint
---@param state State
---@param limits Limits
---@return Decision
function M.next(unit_of, state, limits)
  local decision = setmetatable({
    stops = {},
    reopened = {},
    batches = {},
    state = state,
    unit_of = unit_of,
    limits = limits,
    suite_order = state.members[1].id and require "tidemark.run.engine.suite_order",
    background = state:roles().is_background,
    jobs = {},
    shared = 0,
    visited = {},
    pools = {},
    pool_by_key = {},
    checks = {},
    reserved = 0,
    room = 0,
  }, Decision)
  local open, last_member_of = state:open_attempts(), {}
  for _, attempt in ipairs(open) do
    local member, last = attempt.trial.member, last_member_of[attempt.job]
    if member ~= last then
      decision:count_job(member, not last, attempt.submission.width)
      last_member_of[attempt.job] = member
    end
  end
  decision:visit_members(open)
  decision:admit_jobs()
  for _, pool in ipairs(decision.pools) do
    local formed = batches.form(pool.jobs, unit_of, pool.limits)
    if limits.ahead then
      decision:add_dependencies(pool, formed)
    end
    tables.extend(decision.batches, formed)
  end
  return decision
end

return M
