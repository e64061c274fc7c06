-- The probe is a tiny real job. It tells whether a compute node can use the folder for runs, and
-- which container runtimes and GPUs that node has.
local arguments = require "tidemark.backend.slurm.client.arguments"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local jobs = require "tidemark.backend.slurm.jobs"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local session = require "tidemark.backend.slurm.session"
local submission = require "tidemark.backend.slurm.client.submission"
local survey = require "tidemark.frontend.doctor.survey"
local text = require "tidemark.util.text"
local waiting = require "tidemark.backend.slurm.client.waiting"

local M = {}

---The job may be unable to write anywhere, so it answers with its exit code.
local NOT_VISIBLE, NOT_WRITABLE = 71, 72

local JOB_SECONDS = 120

---These resources of the site decide where a job may run, and whether it may run at all.
local PLACEMENT =
  text.split("partition account qos reservation constraint gres gpus gpus_per_node", " ")

local SCRIPT = [=[
#SBATCH --output=/dev/null --chdir=/ --no-requeue
dir=%s
for _ in 1 2 3 4; do
  [ -r "$dir/question" ] || sleep 1
done
[ -r "$dir/question" ] || exit %d
{
%s} >"$dir/answer" || exit %d
]=]

---@param site Site
---@param name string
---@return any value  unless it is a function or a template, which only a point could fill in
function M.fixed_resource(site, name)
  local value = (site.resources or {})[name]
  if type(value) ~= "function" and not tostring(value):find("{{", 1, true) then
    return value
  end
end

local function request_of(site, options)
  local fields = { time = JOB_SECONDS .. "s", count = 1, tasks = 1 }
  for _, name in ipairs(PLACEMENT) do
    fields[name] = options[name] or M.fixed_resource(site, name)
  end
  -- The deadline makes Slurm drop the job even if this process is killed.
  fields.sbatch = { ("--deadline=now+%d"):format(math.ceil(options.seconds) + 2 * JOB_SECONDS) }
  return arguments.to_request(fields, origin.named("the test job"))
end

---@return Survey?
local function read_survey(path, seconds, on_wait)
  local deadline = core.system.monotonic() + seconds
  local found = survey.read(fs.read(path) or "")
  while not found and core.system.monotonic() <= deadline do
    core.process.wait({}, 0.5)
    on_wait()
    fs.refresh(fs.dirname(path))
    found = survey.read(fs.read(path) or "")
  end
  return found
end

---Cancels the job unless it ends in time, and also when the user interrupts.
---@return JobEnd? ending, string? message
local function await(connection, id, seconds, on_wait)
  local ended, outcome = pcall(waiting.wait, connection:with({ on_wait = on_wait }), id, seconds)
  if ended then
    return outcome
  end
  local _, trouble = problem.catch(jobs.cancel, connection, { id })
  local failure = outcome --[[@as Problem]]
  if not problem.is(failure) or failure.code == "EINTR" then
    error(failure, 0)
  end
  local fate = trouble and ("it could not be cancelled (%s)"):format(trouble) or "it was cancelled"
  return nil, ("not checked: %s; %s. --wait gives it longer"):format(failure.message, fate)
end

local function failed(format, ...)
  return "failed", format:format(...)
end

---@class ProbeOptions
---@field seconds number  how long the job may take to start and end
---@field partition? string
---@field account? string

---@param connection Connection
---@param site Site
---@param dir string  an empty folder of the doctor's own, inside the one in question
---@param options ProbeOptions
---@return string status, string message
---@return Survey? node
function M.run(connection, site, dir, options)
  local guard <close> = core.signals.catch()
  local function stop_if_interrupted()
    if guard:received() then
      problem.raise("EINTR", "interrupted")
    end
  end

  local quote, home = core.template.quote, fs.dirname(dir)
  problem.check(fs.write(dir .. "/question", "Can a compute node see this?\n"))
  local body = SCRIPT:format(quote(dir), NOT_VISIBLE, survey.script(connection), NOT_WRITABLE)
  local fields = { name = "tidemark-doctor", body = body }
  local job = submission.submit(connection, fields, request_of(site, options))
  local on_cluster = connection:with({ cluster = job.cluster })
  local ending, message = await(on_cluster, job.id, options.seconds, stop_if_interrupted)

  if not ending then
    return "unknown", assert(message)
  elseif ending.exit_code == NOT_VISIBLE then
    return failed("a compute node cannot see %s; give runs a --dir on a shared disk", home)
  elseif ending.exit_code == NOT_WRITABLE then
    return failed("a compute node sees %s, but cannot write there", home)
  elseif not ending.ok then
    return failed("the test job %s ended as %s, code %d", job.id, ending.state, ending.exit_code)
  end
  local node = read_survey(dir .. "/answer", session.output_delay(site), stop_if_interrupted)
  if not node then
    return failed("what a compute node wrote to %s did not show up here", home)
  end
  local found = ("%s can read and write %s (job %s)"):format(node.host, home, job.id)
  return "ok", found, node
end

return M
