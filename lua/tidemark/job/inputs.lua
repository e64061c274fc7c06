-- The parts of a job script that only a job with containers, datasets or services has.
local background = require "tidemark.job.background"
local core = require "tidemark.core"
local node_agent = require "tidemark.job.node_agent"
local services = require "tidemark.job.services"
local skeleton = require "tidemark.job.skeleton"
local tables = require "tidemark.util.tables"
local wrap = require "tidemark.job.wrap"

local M = {}

local quote = core.template.quote

---@class ImageStamp  tells whether a file is still the one whose digest is in the results
---@field path string
---@field size integer
---@field modified integer

---@class SupplyCode
---@field functions string
---@field before_files string  lines of tm_prepare
---@field after_modules string  likewise
---@field after_run string
---@field after_teardown string

---@type SupplyCode
local NONE =
  { functions = "", before_files = "", after_modules = "", after_run = "", after_teardown = "" }

local function or_fail(test, message)
  return wrap({ test .. " ||", "tm_fail stage " .. message }, "  ") .. " || return\n"
end

---@param runtime Runtime
local function find_runtime(runtime)
  local searches = tables.map(runtime.programs, function(program)
    return "type -P " .. program
  end)
  local search = ("%s=$(%s)"):format(runtime.variable, table.concat(searches, " || "))
  local message = '"%s is not on the PATH of $TIDEMARK_JOB_HOST; does the site lack a module?"'
  return or_fail(search, message:format(runtime.programs[1]))
    .. ("  export %s TIDEMARK_HOST_PATH=$PATH\n"):format(runtime.variable)
end

---@param stamp ImageStamp
local function check_stamp(stamp)
  local test = "[[ $(stat -L -c '%%s %%Y' %s) == '%d %d' ]]"
  local message =
    quote(stamp.path .. " has changed since the run began, or this node cannot see it")
  return or_fail(test:format(quote(stamp.path), stamp.size, stamp.modified), message)
end

---@param job Job
---@return ImageStamp[] stamps  of the images that it does not stage, and so does not verify
local function stamps_of(job)
  local copies = job.node_agent and job.node_agent.staged or {}
  local is_staged = tables.set(tables.map(copies, tables.field("asset")))
  return tables.map(job.assets, function(asset)
    return not is_staged[asset] and asset.stamp or nil
  end)
end

---@param job Job
---@param setting ScriptSetting
---@return SupplyCode
function M.code(job, setting)
  if not job.has_inputs then
    return NONE
  end
  local code = tables.merge(NONE, {
    functions = skeleton.FAULTS,
    before_files = table.concat(tables.map(stamps_of(job), check_stamp)),
    after_modules = table.concat(tables.map(job.runtimes, find_runtime)),
  })
  if job.node_agent then
    code.functions = code.functions
      .. background.FUNCTIONS
      .. node_agent.functions(job.node_agent, setting)
    code.before_files = code.before_files .. node_agent.start(job, setting)
    code.after_teardown = node_agent.FINISH
  end
  if job.services then
    code.functions = code.functions .. services.functions(job, setting)
    code.before_files = code.before_files .. services.locate(job.services)
    code.after_run = services.stop(job.services)
  end
  code.after_run = code.after_run .. "tm_alarm=''\n"
  code.after_teardown = code.after_teardown .. "[[ -z $tm_faulty ]] || tm_code=1\n"
  return code
end

return M
