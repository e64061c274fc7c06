-- Writes self-contained plugins for slurmctld: `cost plugin`. They carry the text of the modules in
-- cost/portable, and the site's prices as data.
local core = require "tidemark.core"
local data_files = require "tidemark.util.data_files"
local hardware = require "tidemark.backend.slurm.hardware"
local prices = require "tidemark.cost.portable.prices"
local problem = require "tidemark.util.problem"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MIB = 1 << 20

local SKELETON = [[
-- %s, written by `tidemark cost plugin` (Tidemark %s).
-- It runs on Lua 5.1 to 5.4. Write it anew when prices, partitions or nodes change.
--
-- slurm.conf needs:
%s

local SETTINGS = %s

local sources, modules = {}, {}

local function require(name)
  modules[name] = modules[name] or sources[name]()
  return modules[name]
end

%s

local function give_up()
  error("a rule takes too long", 0)
end

-- Whatever goes wrong is logged, and the job goes ahead.
local function guarded(module, name, ...)
  debug.sethook(give_up, "", 1000000)
  local ok, outcome = pcall(function(...)
    return require("tidemark.cost.portable." .. module)[name](slurm, SETTINGS, ...)
  end, ...)
  debug.sethook()
  if not ok then
    pcall(slurm.log_error, "tidemark cost plugin: %%s", tostring(outcome))
  end
  return ok and outcome == true and slurm.ERROR or slurm.SUCCESS
end

%s

return slurm.SUCCESS]]

local KINDS = {
  submit = {
    file = "job_submit.lua",
    setting = "JobSubmitPlugins=lua",
    entries = [[
function slurm_job_submit(job_desc, part_list)
  return guarded("submit", "on_submit", job_desc, part_list)
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
  return guarded("submit", "on_modify", job_desc, job_rec, part_list, modify_uid)
end]],
  },
  completion = {
    file = "jobcomp.lua",
    setting = "JobCompType=jobcomp/lua",
    entries = [[
function slurm_jobcomp_log_record(job_rec)
  return guarded("completion", "on_end", job_rec)
end]],
  },
}

local function escaped(character)
  return character == "\n" and "\\\n" or ("\\%03d"):format(character:byte())
end

---@param value any
---@param indent string
---@return string code  that every version of Lua reads alike
local function literal(value, indent)
  if type(value) == "string" then
    return '"' .. value:gsub('[%c"\\]', escaped) .. '"'
  elseif type(value) ~= "table" then
    return text.scalar(value)
  end
  local lines, is_list = { "{" }, tables.is_list(value)
  for key, item in tables.sorted_pairs(value) do
    local name = is_list and "" or ("[%s] = "):format(literal(key, ""))
    lines[#lines + 1] = ("%s  %s%s,"):format(indent, name, literal(item, indent .. "  "))
  end
  return #lines == 1 and "{}" or table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

---@param rule PlacedRule
---@return Rule
local function as_data(rule)
  local data = tables.merge(rule)
  data.place, data.rate = nil, nil
  return data
end

local NEWER_THAN_5_1 = tables.set(
  text.split("// & | ~ << >> goto <const <close .tointeger .type .unpack .pack .move utf8", " ")
)

---@param source { text: string, path: string }
local function refuse_newer_lua(source)
  local words, lines = core.source.tokens(source.text)
  for index, word in ipairs(words) do
    local pair = word .. (words[index + 1] or "")
    local found = NEWER_THAN_5_1[word] and word or NEWER_THAN_5_1[pair] and pair
    if found then
      local message =
        "%s:%d: slurmctld may run Lua 5.1, which has no `%s`; a // b is math.floor(a / b)"
      problem.usage(message, source.path, lines[index], found)
    end
  end
end

---@param model CostModel
---@return { text: string, name: string }? site  if a rule has a function
local function site_of(model)
  if not tables.any(model.rules, tables.field("rate")) then
    return nil
  end
  local source = assert(sites.source(model.site))
  refuse_newer_lua(source)
  local site = { text = source.text:gsub("^#[^\n]*", ""), name = source.path }
  local ok, failure = pcall(prices.rules_in, site)
  if not ok then
    local advice = "a plugin carries the site file, which must then use no files and no variables"
    problem.usage("%s; %s", failure, advice)
  end
  return site
end

---@param nodes core.Node[]
---@return PluginNode?
local function largest(nodes)
  local most = nodes[1] and { cpus = 0, gpus = 0, mib = 0, sockets = 0 }
  for _, node in ipairs(nodes) do
    most.cpus, most.gpus = math.max(most.cpus, node.cpus), math.max(most.gpus, node.gpus)
    most.mib = math.max(most.mib, node.memory_bytes // MIB)
    most.sockets = math.max(most.sockets, node.sockets)
  end
  return most
end

---@param model CostModel
---@param partition core.Partition
---@return PluginPartition
local function partition_of(model, partition)
  local plain, with_gpus, gpu_types, threads = {}, {}, {}, 1
  local nodes = hardware.candidates(assert(model:facts()), { partition = partition.name })
  for _, node in ipairs(nodes) do
    table.insert(node.gpus > 0 and with_gpus or plain, node)
    gpu_types = tables.merge(gpu_types, node.gpu_types)
    threads = math.max(threads, node.cpus_per_core)
  end
  return {
    rule = as_data(assert(model:partition_rule(partition.name))),
    cpu_node = largest(plain),
    gpu_node = largest(with_gpus),
    gpu_types = tables.map(tables.keys(gpu_types), string.lower),
    cpus_per_core = threads,
    is_whole_node = partition.unit == "node" or nil,
    hides_gpus = model:why_gpus_unrecorded(partition.name) and true,
    default_mib_per_cpu = partition.default_mib_per_cpu,
    default_mib_per_node = partition.default_mib_per_node,
    default_mib_per_gpu = partition.default_mib_per_gpu,
    default_cpus_per_gpu = partition.default_cpus_per_gpu,
  }
end

---@param licence { name: string, scale: number, pool: number }
---@return string[] lines  of slurm.conf
function M.licence_lines(licence)
  return {
    ("Licenses=%s:%d"):format(licence.name, licence.pool),
    "AccountingStorageTRES=...,license/" .. licence.name,
    ('PartitionName=... TRESBillingWeights="license/%s=%s"'):format(
      licence.name,
      text.scalar(1 / licence.scale)
    ),
  }
end

---@class PluginOptions
---@field kind "submit"|"completion"
---@field limit? Cost
---@field licence? { name: string, unit: string, scale: number, pool: number }
---@field log? string

---@param model CostModel
---@param options PluginOptions
---@return string code
function M.write(model, options)
  local kind, facts = KINDS[options.kind], model:facts()
  if not facts and #model.rules == 0 then
    problem.raise(
      "ESLURM",
      "the site has no cost rules, and Slurm gave no weights: " .. model.failure
    )
  end
  local settings =
    { limit = options.limit, licence = options.licence, log = options.log, partitions = {} }
  settings.rules, settings.site = tables.map(model.rules, as_data), site_of(model)
  for name, partition in pairs(facts and facts.partitions or {}) do
    settings.partitions[name] = partition_of(model, partition)
  end
  local modules = tables.map({ "tariff", "prices", "request", options.kind }, function(name)
    local source = data_files.read("cost/portable/" .. name .. ".lua")
    return ('sources["tidemark.cost.portable.%s"] = function()\n%send'):format(name, source)
  end)
  local needs =
    tables.extend({ kind.setting }, options.licence and M.licence_lines(options.licence))
  return SKELETON:format(
    kind.file,
    require "tidemark.util.version",
    "--   " .. table.concat(needs, "\n--   "),
    literal(settings, ""),
    table.concat(modules, "\n\n"),
    kind.entries
  )
end

return M
