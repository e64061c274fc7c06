-- Finds a backend by its module name, `tidemark.backend.NAME`, so that another rock can add one.
local fs = require "tidemark.util.fs"
local optional = require "tidemark.util.optional"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Backend
---@field name string
---@field can Capabilities
---@field flags? fun(wanted: Request): string[]  what its scheduler is asked for, as `plan` shows it
---@field directives? fun(wanted: Request): string[]  lines for the top of a job script
---@field variables fun(job: Job, commands: table<string, string>): JobVariables
---@field launch fun(job: Job, tasks: Tasks, commands: table<string, string>): Start?  nil for none
---@field warning? fun(): string?  is printed before a run starts
---@field obstacle fun(wanted: Request): string?  why it cannot run such a point
---@field inventory fun(site: table, partitions?: core.Partition[]): Inventory?, string?
---@field topology? fun(site: table, name?: string): Topology?, string?  by default the main one
---@field limit_check? fun(site: table): LimitCheck
---@field has_pyxis? fun(site: table): boolean?  nil if that is not known
---@field on_a_node? fun(wanted: Request, site: table): string[]  runs a command on such a node
---@field interactive? Interactive
---@field check fun(site: table, root: string)  raises if a run could not work from here
---@field open fun(context: SessionContext): Session

---@class LimitCheck  finds what would keep a job from starting
---@field exceeded fun(wanted: Request): string?, string?  a limit, and the resource above it
---@field closed fun(wanted: Request, is_strict?: boolean): Misfit?  why its partition refuses it
---@field facts fun(): PartitionFacts|{}  empty if the cluster does not answer

---Returns the words that go before a job script, so that it gets its request and the user's input.
---@alias Interactive fun(wanted: Request, site: table, has_terminal: boolean): string[], table?

---@class Capabilities
---@field span_nodes? boolean  it places one job on several nodes
---@field choose_nodes? boolean  it picks a job's nodes by the request, so their hardware may differ
---@field pack? boolean  it runs several trials in one job
---@field detach? boolean  its jobs go on when Tidemark's process, or its machine, is gone
---@field use_pyxis? boolean  it launches through srun, which can start containers

---@class JobVariables  shell code, which a job script evaluates when it starts
---@field head string  a word for the host that runs the script
---@field node_count string  a word, which the script keeps in $tm_nodes
---@field nodelist string  a word for the hosts, with commas; the head comes first
---@field list_hosts? string  a command that prints each host on a line, if `nodelist` is shortened
---@field rank string  the name of the variable in which the launcher gives a task its rank
---@field setup? string[]  commands that run before anything of the recipe
---@field functions? string  definitions that those commands and the launcher need

---@class SessionContext
---@field folder Folder
---@field site table  says how the scheduler is reached
---@field on_wait? fun()  to be called during anything slow
---@field is_brief? boolean  a user is waiting, so calls to the scheduler get a short time limit

local BUILT_IN = { "local", "slurm" }

---@type table<string, Backend>
local by_name = tables.memo(function(name)
  -- The name may come from a run folder, and `require` would take any path after a semicolon.
  local given = name:find("^[%w_-]+$") and optional("tidemark.backend." .. name)
  if not given or not given.open then
    problem.usage("unknown backend '%s'; %s", text.printable(name), text.suggest(name, BUILT_IN))
  end
  return tables.set(BUILT_IN)[name] and given
    or require("tidemark.backend.outside").complete(name, given)
end)

---@param name string
---@return Backend
function M.get(name)
  return by_name[name]
end

local ONLY_ON_A_CLUSTER = text.split(
  "partition account qos reservation constraint nodelist exclude "
    .. "gres gpus gpus_per_node gpus_per_task",
  " "
)

---@param variant Variant
---@return Place? place  of something that only a cluster has
local function cluster_request(variant)
  for _, name in ipairs(ONLY_ON_A_CLUSTER) do
    local setting = variant.resources[name]
    if setting and setting.value and setting.value ~= 0 then
      return setting.place
    end
  end
  if variant.flags[1] then
    return variant.flags[1].place
  elseif variant.class or variant.each or variant.pairs or variant.groups then
    return variant.place
  end
end

---@return Place?
local function first_cluster_request(site, variants)
  if site.commands and site.commands.sbatch then
    return origin.named("the site"):at("commands"):at("sbatch")
  end
  for _, variant in ipairs(variants) do
    local place = cluster_request(variant)
    if place then
      return place
    end
  end
end

---Work that asks for a cluster never runs on this machine by accident, as it may be a login node.
---@param name string?  from the command line
---@param site Site
---@param variants Variant[]
---@param preview? boolean  nothing will run
---@return Backend
function M.choose(name, site, variants, preview)
  if name or site.backend then
    return M.get(name or site.backend)
  elseif fs.which((site.commands or {}).sbatch or "sbatch") then
    return M.get("slurm")
  end
  local place = first_cluster_request(site, variants)
  if place and not preview then
    local fix = "load Slurm's module, or say --backend local to run it on this machine"
    place:fail("this asks for a cluster, but sbatch was not found; %s", fix)
  end
  return M.get(place and "slurm" or "local")
end

return M
