-- Reads a large run without a Lua table for each trial or point. The core takes the routine trials
-- out of the journal: those that were submitted once and passed. All that is left goes through
-- State:apply, and so does one verdict of each form, so the State stays the only one that knows
-- what events mean. csrc/samples/replay.h has the other half.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local leases = require "tidemark.util.lease"
local limits = require "tidemark.recipe.limits"
local problem = require "tidemark.util.problem"
local shapes = require "tidemark.run.store.shapes"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local M = {}

local decode, misfit = core.json.decode, core.shape.misfit

---@class RoutineTrials  those that a state's `trials` lacks, though its counts include them
---@field reader core.RunReader
---@field count integer
---@field folder Folder  whose plan decodes each point when it is asked for
---@field kinds FrozenPoint[]  the first point of each kind
---@field events table[]  the forms of their verdicts and usages
---@field package examples table<string, Trial>  by the numbers of those forms
---@field package scratch State  has the examples
local RoutineTrials = {}
RoutineTrials.__index = RoutineTrials

---@param line string
---@param shared table<string, table>
---@return table event
local function checked(line, shared)
  local event = decode(line, nil, shared)
  assert(not misfit(shapes.events[event.event], event))
  return event
end

---@param reader core.RunReader
---@param run string
---@return { path: string, last: integer }[] journals  each with the number of its last line
local function scan(reader, run)
  return tables.map(leases.numbers(run), function(number)
    local dir = leases.dir(run, number)
    fs.refresh(dir)
    local file <close>, _, code = fs.open(dir .. leases.JOURNAL)
    if code ~= "ENOENT" then
      local last = assert(reader:read(assert(file), leases.sealed_length(dir)))
      return { path = dir .. leases.JOURNAL, last = last }
    end
  end)
end

---@param self RoutineTrials
---@param state State
---@param journals { path: string, last: integer }[]
---@param shared table<string, table>
local function apply_the_rest(self, state, journals, shared)
  local first = 0
  for _, journal in ipairs(journals) do
    local file <close> = assert(fs.open(journal.path))
    local number, line, routine = self.reader:kept_line(file, first, journal.last)
    while number do
      local event = checked(line, shared)
      state:apply(event)
      if event.event == "declare" then
        local member = state.member_by_id[event.member or ""]
        member.passed, self.count = member.passed + routine, self.count + routine
      end
      number, line, routine = self.reader:kept_line(file, number, journal.last)
    end
    first = journal.last
  end
  state.counts.passed = state.counts.passed + self.count
end

---@param self RoutineTrials
---@param folder Folder
local function read_plan(self, folder)
  local path = folder:current("plan.json")
  local plan = folders.parse_plan(path, assert(self.reader:plan(assert(fs.read(path)))))
  self.kinds = plan.points
  plan.points = setmetatable({}, {
    __index = function(_, place)
      local id, kind, params = self.reader:point(place)
      local point = id and tables.merge(self.kinds[kind], { id = id, params = decode(params) })
      if point then
        point.digest = nil
      end
      return point
    end,
  })
  self.folder = setmetatable({ frozen = plan }, { __index = folder }) --[[@as Folder]]
end

---Raises if the State has to read all of the run. A driver needs every trial, and so does a search.
---@param self RoutineTrials
---@param folder Folder
---@param state State
---@param shared table<string, table>
local function read(self, folder, state, shared)
  local journals = scan(self.reader, folder.path)
  state.submitted = self.reader:settle()
  apply_the_rest(self, state, journals, shared)
  assert(state.open == 0 and self.count > 0)
  for _, member in ipairs(state.members) do
    assert(not (member.policy or folder.manifest.policy).search)
  end
  state.submissions = {}
  self.events = tables.map(self.reader:events(), function(line)
    return checked(line, shared)
  end)
  read_plan(self, folder)
end

---@param folder Folder
---@param state State  new; it is of no use after a failure
---@param shared table<string, table>  fields whose equal values are decoded once
---@return boolean ok  false if the run is damaged, unsettled or otherwise unusual
function M.read(folder, state, shared)
  local reader = core.samples.reader(limits.TRIALS, not state.is_free)
  local self = { reader = reader, count = 0, examples = {}, scratch = states.new(true) }
  local ok, failure = pcall(read, setmetatable(self, RoutineTrials), folder, state, shared)
  if not ok then
    reader:close()
    if problem.is_interrupt(failure) or failure == "not enough memory" then
      error(failure, 0)
    end
  end
  state.routine = self
  return ok
end

---@param verdict integer  the number of its form
---@param usage integer  likewise, or 0
---@return Trial trial  that has had these events; its id, point and repetition mean nothing
function RoutineTrials:example(verdict, usage)
  local key, scratch = verdict .. " " .. usage, self.scratch
  if not self.examples[key] then
    local id = #scratch.trials + 1
    scratch:apply({ event = "declare", trials = { { id, 1, 1 } } })
    scratch:apply({ event = "submit", name = key, jobs = { { id } } })
    for _, event in ipairs({ self.events[verdict], self.events[usage] }) do
      scratch:apply(tables.merge(event, { trial = id }))
    end
    self.examples[key] = scratch.by_id[id]
  end
  return self.examples[key]
end

---Iterates in the order of the ids, and gives what `core.RunReader.next_trial` does.
---@return function, core.RunReader, integer
function RoutineTrials:each()
  return self.reader.next_trial, self.reader, 0
end

return M
