-- Prices each request: tells the submitter, refuses what is above the limit, and sets the licence.
local prices = require "tidemark.cost.portable.prices"
local request = require "tidemark.cost.portable.request"

local M = {}

local PENDING, STATE_BITS = 0, 256

---Changing one of these can change a job's rate.
local RESOURCES = "partition qos account min_cpus min_nodes max_nodes num_tasks cpus_per_task "
  .. "pn_min_cpus ntasks_per_node shared min_mem_per_node min_mem_per_cpu tres_per_job "
  .. "tres_per_node tres_per_task tres_per_socket cpus_per_tres mem_per_tres"

local function given(job, name)
  return type(job[name]) == "string" and job[name] or request.number(job, name)
end

---Slurm takes a QOS or an account in any case, and records it in lower case.
local function as_recorded(name)
  return name and name:lower()
end

---@param list? string
---@return string[]
local function names_in(list)
  local names = {}
  for name in (list or ""):gmatch("[^,%s]+") do
    names[#names + 1] = name
  end
  return names
end

---Slurm shows only the first QOS of a queued job, so the others are noted in its AdminComment.
local QOS_NOTE = "qos-choices="

---A user without a default has the only QOS of the association, or else "normal".
---@return string[] names  of which Slurm will choose one
local function qos_of(job)
  local names, allowed = names_in(job.qos), names_in(job.assoc_qos)
  return names[1] and names or { job.default_qos or #allowed == 1 and allowed[1] or "normal" }
end

---A job that names no partition runs in that of its reservation, or else in the default one.
---@return string[]
local function partitions_of(slurm, job, offered)
  local names = names_in(job.partition)
  local reservation = not names[1]
    and job.reservation
    and (slurm.reservations or {})[job.reservation]
  names = reservation and names_in(reservation.partition) or names
  for name, partition in pairs(names[1] and {} or offered) do
    if partition.flag_default == 1 then
      return { name }
    end
  end
  return names
end

local function limit_seconds(job, partition)
  local minutes = request.number(job, "time_limit")
  if job.time_limit == nil or job.time_limit == 0xFFFFFFFE then
    minutes = request.number(partition, "default_time")
  end
  minutes = minutes ~= 0 and minutes or request.number(partition, "max_time")
  return minutes and minutes * 60
end

---GPUs that were asked for without a type may be of any that the partition has.
---@return table<string, number>[]
local function possible_types(shape, partition)
  local untyped, choices = shape.gpus, {}
  for _, count in pairs(shape.gpu_types) do
    untyped = untyped - count
  end
  local named = next(shape.gpu_types)
  for _, gpu_type in ipairs(untyped > 0 and (named and { named } or partition.gpu_types) or {}) do
    local choice = {}
    for name, count in pairs(shape.gpu_types) do
      choice[name] = count
    end
    choice[gpu_type] = (choice[gpu_type] or 0) + untyped
    choices[#choices + 1] = choice
  end
  return choices[1] and choices or { shape.gpu_types }
end

local function keep_highest(highest, cost)
  for unit, amount in pairs(cost) do
    highest[unit] = math.max(highest[unit] or 0, amount)
  end
end

---@class JobPrice
---@field per_hour Cost
---@field cost Cost  at the time limit
---@field is_unlimited? boolean  it has no time limit, so `cost` is incomplete

---@param slurm table
---@param settings PluginSettings
---@param job table
---@param offered table<string, table>  Slurm's partitions
---@return JobPrice price  for the most expensive of its partitions, QOSs and types of GPU
local function price_of(slurm, settings, job, offered)
  local price = { per_hour = {}, cost = {} }
  for _, name in ipairs(partitions_of(slurm, job, offered)) do
    local partition = settings.partitions[name] or {}
    local shape = request.shape(job, partition)
    shape.partition, shape.start, shape.user = name, os.time(), job.user_name
    shape.account = as_recorded(job.account or job.default_account)
    shape.seconds = limit_seconds(job, offered[name] or {})
    shape.limit_seconds = shape.seconds
    for _, gpu_types in ipairs(possible_types(shape, partition)) do
      for _, qos in ipairs(qos_of(job)) do
        shape.gpu_types, shape.qos = gpu_types, as_recorded(qos)
        local per_hour, cost = prices.of(settings, shape)
        keep_highest(price.per_hour, per_hour)
        keep_highest(price.cost, cost or {})
        price.is_unlimited = price.is_unlimited or not cost
      end
    end
  end
  return price
end

---@param settings PluginSettings
---@param price JobPrice
---@return string? refusal
local function why_refused(settings, price)
  for _, unit in ipairs(prices.sorted_keys(settings.limit or {})) do
    local limit = prices.format({ [unit] = settings.limit[unit] })
    if price.is_unlimited and (price.per_hour[unit] or 0) > 0 then
      return "a job may cost at most " .. limit .. ", so it needs a time limit (--time)"
    elseif (price.cost[unit] or 0) > settings.limit[unit] * (1 + 1e-9) then
      local cost = prices.format({ [unit] = price.cost[unit] })
      return "this job could cost " .. cost .. ", and the limit is " .. limit
    end
  end
end

---@param price JobPrice
---@param jobs number
local function describe(price, jobs)
  local sentence = "price as requested: " .. prices.format(price.per_hour) .. " an hour"
  if not price.is_unlimited then
    sentence = sentence .. ", " .. prices.format(price.cost) .. " at the time limit"
  end
  if jobs > 1 and not price.is_unlimited then
    local all = prices.format(price.cost, jobs)
    sentence = string.format("%s; %s for all %.0f jobs", sentence, all, jobs)
  end
  return sentence
end

---@param licences? string
---@param name string
---@return string[] others, number count  of the named one
local function split_licences(licences, name)
  local others, count = {}, 0
  for item in (licences or ""):gmatch("[^,]+") do
    if item:match("^[^:=*]*"):lower() == name then
      count = tonumber(item:match("%d+$")) or 1
    else
      others[#others + 1] = item
    end
  end
  return others, count
end

---Returns the job's licences with this count of the site's, in place of any that was asked for.
local function with_licence(licences, licence, count)
  if (licences or ""):find("|", 1, true) then
    error("a licence cannot be added to a list of alternatives", 0)
  end
  local items = split_licences(licences, licence.name)
  if count > 0 then
    items[#items + 1] = string.format("%s:%.0f", licence.name, math.min(count, licence.pool))
  end
  return table.concat(items, ",")
end

local function licence_count(licence, price)
  return math.ceil((price.per_hour[licence.unit] or 0) * licence.scale - 1e-6)
end

---@param slurm table
---@param settings PluginSettings
---@param job table  job_desc
---@param offered table
---@return boolean? is_refused
function M.on_submit(slurm, settings, job, offered)
  local price = price_of(slurm, settings, job, offered)
  local refusal = why_refused(settings, price)
  if refusal then
    slurm.log_user("%s", refusal)
    return true
  elseif settings.licence then
    local count = licence_count(settings.licence, price)
    local licences = with_licence(job.licenses, settings.licence, count)
    if licences ~= (job.licenses or "") then
      job.licenses = licences
    end
  end
  if #names_in(job.qos) > 1 and (settings.limit or settings.licence) then
    local note = QOS_NOTE .. table.concat(names_in(job.qos), ",")
    job.admin_comment = job.admin_comment and job.admin_comment .. " " .. note or note
  end
  if next(price.per_hour) then
    slurm.log_user("%s", describe(price, request.array_size(job.array_inx)))
  end
end

local function changes_resources(change)
  for name in RESOURCES:gmatch("%S+") do
    if given(change, name) then
      return true
    end
  end
  return false
end

---A change to a job never lowers its count of the licence, since Slurm shows the plugin fewer
---fields of a queued job than of a new request.
---@param slurm table
---@param settings PluginSettings
---@param change table  job_desc, with only what is to change
---@param record table  job_rec
---@param offered table
---@param uid number
---@return boolean? is_refused
function M.on_modify(slurm, settings, change, record, offered, uid)
  local is_pending, licence = record.job_state % STATE_BITS == PENDING, settings.licence
  local is_reshaped = is_pending and changes_resources(change)
  local is_prolonged = is_pending and change.time_limit and change.time_limit ~= 0xFFFFFFFE
  local noted = (record.admin_comment or ""):match(QOS_NOTE:gsub("%p", "%%%0") .. "(%S+)")
  local known = { time_limit = is_prolonged and change.time_limit or nil }
  known.qos = noted and not change.qos and (record.qos or "") .. "," .. noted or nil
  local job = setmetatable(known, {
    __index = function(_, name)
      return given(change, name) or record[name]
    end,
  })
  local price = (is_reshaped or is_prolonged) and price_of(slurm, settings, job, offered)
  local refusal = price and uid ~= 0 and why_refused(settings, price)
  if price and uid ~= 0 and (settings.limit or licence) and #names_in(change.qos) > 1 then
    -- A user's change cannot carry the note, and the next change would be priced without it.
    refusal = refusal or "several QOSs can be named only when a job is submitted"
  end
  if refusal then
    slurm.log_user("%s", refusal)
    return true
  elseif licence and (is_reshaped or change.licenses) then
    local _, held = split_licences(record.licenses, licence.name)
    local count = math.max(held, is_reshaped and licence_count(licence, price) or 0)
    change.licenses = with_licence(job.licenses, licence, count)
  end
end

return M
