-- Turns a row of OSCAR's table into the settings of an MLPerf run.
local command = require "tidemark.workloads.mlperf.command"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local mlperf_settings = require "tidemark.workloads.mlperf.settings"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local IS_SETTING = tables.set(mlperf_settings.NAMES)
local IS_LOWER_CASE = tables.set({ "backend", "device", "implementation", "category" })

---These keys belong in other sections. Passed on as flags, they would be ignored in silence.
local SECTION_OF = { num_runs = "at the top of the file", destination = "at the top of the file" }
local ARCH_KEYS = "nodes partition gres account qos ntasks ntasks_per_node cpus_per_task "
  .. "memory mem time error_file_name output_file_name"
for _, key in ipairs(text.split(ARCH_KEYS, " ")) do
  SECTION_OF[key] = "in a section of arch"
end

local function normal_key(key)
  return (key:lower():gsub("[%s-]", "_"))
end

---@return string? setting
local function setting_named(key)
  local name = mlperf_settings.SYNONYMS[normal_key(key)] or normal_key(key)
  return IS_SETTING[name] and name ~= "flags" and name or nil
end

---The scripts know `Offline`, but not `offline`.
local function normal_value(name, value)
  if name:find("^target_") then
    local number = core.scan.number(tostring(value))
    return number and math.tointeger(number) or number or value
  elseif IS_LOWER_CASE[name] and type(value) == "string" then
    return value:lower()
  end
  for _, choice in ipairs(mlperf_settings.CHOICES[name] or {}) do
    if choice:lower() == tostring(value):lower() then
      return choice
    end
  end
  return value
end

---@param job OscarJob
local function add_flag(job, flags, key, value)
  local objection = mlperf_settings.object_to_flag(key)
  if mlperf_settings.OWN_FOLDERS[key] then
    job.warn(key, "has no effect, as each attempt has its own folder")
  elseif SECTION_OF[normal_key(key)] then
    job.fail(key, ("belongs %s, not under a model"):format(SECTION_OF[normal_key(key)]))
  elseif objection then
    job.fail(key, objection)
  else
    flags[key] = value
  end
end

---@param job OscarJob
local function check_data_path(job, settings)
  if not settings.data_path or command.data_flag(settings.model) then
    return
  elseif fs.kind(settings.data_path) then
    job.warn("data_path", "is only mounted: the scripts have no flag for this model's dataset")
  else
    -- OSCAR requires data_path for every model, so people write a dummy where none is needed.
    job.warn("data_path", "is left out: it does not exist, and this model does not read it")
    settings.data_path = nil
  end
end

---@param job OscarJob
local function check_resources(job, settings)
  local wanted = job.resources
  if math.max(wanted.count or 1, wanted.tasks or 1, wanted.tasks_per_node or 1) > 1 then
    job.warn(job.model, "runs once, on the first node, though its ARCH asks for several tasks")
  end
  local has_gpus = wanted.gres or wanted.gpus or wanted.gpus_per_node or wanted.gpus_per_task
  if settings.device == "cuda" and not has_gpus then
    job.warn("device", "is cuda, but its ARCH asks for no GPU, so the image will be given none")
  end
end

---@param job OscarJob
---@return table<string, any> params
return function(job)
  local settings, flags, key_of = {}, {}, {}
  for key, value in tables.sorted_pairs(job.keys) do
    local name = setting_named(key)
    if key_of[name] then
      job.fail(key, ("'%s' says the same; keep one"):format(key_of[name]))
    elseif name then
      settings[name], key_of[name] = normal_value(name, value), key
    else
      add_flag(job, flags, key, value)
    end
  end
  local cells = { model = job.model, backend = normal_value("backend", job.backend) }
  for name, cell in tables.sorted_pairs(cells) do
    if settings[name] and settings[name] ~= cell then
      job.warn(key_of[name], ("gives way to the column %s"):format(name:upper()))
    end
    settings[name] = cell
  end
  settings.flags = next(flags) and flags or nil
  if not settings.execution_mode then
    -- Both are declared so that --set can change them, which a valid run needs.
    settings.execution_mode, settings.target_qps = "test", settings.target_qps or false
    local effect = "and OSCAR's default is a test of a few queries, which is not ranked"
    job.warn("execution_mode", ("is not given, %s; to measure, set it to valid"):format(effect))
  end
  local name, objection =
    mlperf_settings.object_to(tables.merge(mlperf_settings.DEFAULTS, settings))
  if name then
    job.fail(key_of[name] or name, objection --[[@as string]])
  end
  if settings.target_latency and not (settings.scenario or ""):find("Stream") then
    job.warn(key_of.target_latency, "has no effect: only SingleStream and MultiStream read it")
  end
  check_data_path(job, settings)
  check_resources(job, settings)
  return settings
end
