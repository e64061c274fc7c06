-- The part of a run's state that says which jobs it had, and what each was charged.
local amounts = require "tidemark.util.amounts"
local tables = require "tidemark.util.tables"

local M = {}

---@class ChargeDetail  read only for results
---@field allocations? Allocation[]  as Slurm recorded them; only the journal keeps these
---@field per_hour? Cost  of the last of them
---@field nodes? integer  likewise
---@field shares? number[]  of a pack's attempts, adding up to 1

---@class Charge
---@field element integer
---@field cost? Cost  absent if the job cannot be priced
---@field estimated? boolean
---@field why? string  it is an estimate, or has no cost
---@field expires? number  until then, Slurm's record may still turn up and replace it
---@field detail? ChargeDetail

---@class Booking  a submission, kept after its attempts are settled
---@field submission Submission
---@field jobs Attempt[][]  by element, from 1
---@field charges table<integer, Charge>  by element, from 0
---@field uncharged integer  jobs without a charge
---@field unpriced integer  jobs without a cost

---@class Ledger
---@field bookings table<string, Booking>  by the submission's name
---@field unpriced table<string, Booking>  those whose cost is not all known
---@field unsure table<string, Booking>  those with a charge to come, or one that may be replaced
---@field spent Cost
---@field budget? Cost
---@field is_free? boolean  the run has no prices, so nothing is booked
local Ledger = {}
Ledger.__index = Ledger

---@param is_free? boolean
---@return Ledger
function M.new(is_free)
  local ledger = { bookings = {}, unpriced = {}, unsure = {}, spent = {}, is_free = is_free }
  return setmetatable(ledger, Ledger)
end

---@param submission Submission
---@param jobs Attempt[][]
function Ledger:book(submission, jobs)
  if self.is_free then
    return
  end
  local name = submission.name
  local booking =
    { submission = submission, jobs = jobs, charges = {}, uncharged = #jobs, unpriced = #jobs }
  self.bookings[name], self.unpriced[name], self.unsure[name] = booking, booking, booking
end

---@param name string  of a submission that never became jobs
function Ledger:strike(name)
  self.bookings[name], self.unpriced[name], self.unsure[name] = nil, nil, nil
end

---@param ledger Ledger
---@param booking Booking
---@param charge Charge
---@param change 1|-1
local function count(ledger, booking, charge, change)
  booking.uncharged = booking.uncharged - change
  if charge.cost then
    booking.unpriced = booking.unpriced - change
    amounts.add(ledger.spent, charge.cost, change)
  end
end

---@param booking Booking
local function may_change(booking)
  for _, charge in pairs(booking.uncharged == 0 and booking.charges or {}) do
    if charge.expires then
      return true
    end
  end
  return booking.uncharged > 0
end

---@param event { name: string, jobs: Charge[], detail?: ChargeDetail[] }
function Ledger:charge(event)
  if self.is_free then
    return
  end
  local booking = self.bookings[event.name]
  for index, charge in ipairs(event.jobs) do
    if booking.charges[charge.element] then
      count(self, booking, booking.charges[charge.element], -1)
    end
    charge.detail = event.detail and event.detail[index]
    if charge.detail then
      charge.detail.allocations = nil
    end
    booking.charges[charge.element] = charge
    count(self, booking, charge, 1)
  end
  self.unpriced[event.name] = booking.unpriced > 0 and booking or nil
  self.unsure[event.name] = may_change(booking) and booking or nil
end

---@param job Attempt[]
---@return Trial[]
function M.trials_of(job)
  return tables.map(job, tables.field("trial"))
end

---@param job Attempt[]
---@return boolean
local function is_open(job)
  for _, attempt in ipairs(job) do
    if attempt.trial.open == attempt then
      return true
    end
  end
  return false
end

---The jobs to ask Slurm about: their attempts are settled, and their charges are not.
---@param now? number  with it, also those whose estimates may still be replaced
---@return Attempt[][] jobs
function Ledger:due(now)
  local due = {}
  for _, booking in tables.sorted_pairs(self.unsure) do
    for index, job in ipairs(booking.jobs) do
      local charge = booking.charges[index - 1]
      local is_wanted = not charge or now and now < (charge.expires or 0)
      if is_wanted and not is_open(job) then
        due[#due + 1] = job
      end
    end
  end
  return due
end

return M
