-- A tiny real job that tells what a compute node sees of the folder for runs, and what it has.
local arguments = require "tidemark.backend.slurm.client.arguments"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local jobs = require "tidemark.backend.slurm.jobs"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local submission = require "tidemark.backend.slurm.client.submission"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local waiting = require "tidemark.backend.slurm.client.waiting"

local M = {}

M.RUNTIMES = { "apptainer", "singularity", "enroot", "podman", "docker" }

---The job may be unable to write anywhere, so it answers with its exit code.
local NOT_VISIBLE, NOT_WRITABLE = 71, 72

local JOB_SECONDS = 120

---NFS may keep what it knows of a folder for 60 s.
local OUTPUT_PATIENCE = "90s"

---Those of the site's resources that decide where, and whether, a job may run.
local PLACEMENT =
  text.split("partition account qos reservation constraint gres gpus gpus_per_node", " ")

local SCRIPT = [=[
#SBATCH --output=/dev/null --chdir=/ --no-requeue
dir=%s nvidia_smi=%s
for _ in 1 2 3 4; do
  [ -r "$dir/question" ] || sleep 1
done
[ -r "$dir/question" ] || exit %d
{
  echo "host ${SLURMD_NODENAME:-$HOSTNAME}"
  for runtime in %s; do
    command -v "$runtime" >/dev/null && echo "runtime $runtime"
  done
  query=(--query-gpu=name,driver_version --format=csv,noheader)
  if gpus=$(timeout -k 5 20 "$nvidia_smi" "${query[@]}"); then
    while read -r gpu; do echo "gpu $gpu"; done <<<"$gpus"
  fi
  echo "end of the answer"
} >"$dir/answer" || exit %d
]=]

---@class ProbeResult
---@field status "ok"|"failed"|"unknown"
---@field message string
---@field facts? table<string, string[]>  host, runtime and gpu, as the node has them

local function wanted_by(site, options)
  local fields = { time = JOB_SECONDS .. "s", count = 1, tasks = 1 }
  for _, name in ipairs(PLACEMENT) do
    local value = options[name] or (site.resources or {})[name]
    local needs_a_point = type(value) == "function" or tostring(value):find("{{", 1, true)
    if not needs_a_point then
      fields[name] = value
    end
  end
  -- Should this process be killed, Slurm itself drops the job.
  fields.sbatch = { ("--deadline=now+%d"):format(math.ceil(options.seconds) + 2 * JOB_SECONDS) }
  return arguments.to_request(fields, origin.named("the test job"))
end

local function read_facts(path, seconds, on_wait)
  local deadline = core.system.monotonic() + seconds
  local answer = fs.read(path) or ""
  while not answer:find("end of the answer\n$") do
    if core.system.monotonic() > deadline then
      return nil
    end
    core.process.wait({}, 0.5)
    on_wait()
    answer = fs.read(path) or ""
  end
  local facts = { host = {}, runtime = {}, gpu = {} }
  for _, line in ipairs(text.split(answer, "\n")) do
    local kind, value = line:match("^(%a+) (.+)$")
    if facts[kind] then
      table.insert(facts[kind], value)
    end
  end
  return facts
end

local function failed(format, ...)
  return { status = "failed", message = format:format(...) }
end

---@return string fate  of the job, for a message
local function withdraw(connection, job)
  local _, trouble = problem.catch(jobs.cancel, connection, { job.id }, job.cluster)
  if trouble then
    return ("it could not be cancelled (%s)"):format(trouble)
  end
  return "it was cancelled"
end

---Cancels the job unless it ends in time, also when interrupted.
---@return Ending? ending, string? message
local function await(connection, watchful, job, seconds)
  local ended, outcome = pcall(waiting.wait, watchful, job, seconds)
  if ended then
    return outcome
  end
  local fate = withdraw(connection, job)
  local failure = outcome --[[@as Problem]]
  if not problem.is(failure) or failure.code == "EINTR" then
    error(failure, 0)
  end
  return nil, ("not checked: %s; %s. --wait gives it longer"):format(failure.message, fate)
end

---@class ProbeOptions
---@field seconds number  how long the job may take to start and end
---@field partition? string
---@field account? string

---@param connection Connection
---@param site Site
---@param dir string  an empty folder of the doctor's own, inside the one in question
---@param options ProbeOptions
---@return ProbeResult
function M.run(connection, site, dir, options)
  local guard <close> = core.signals.catch()
  local function stop_if_interrupted()
    if guard:received() then
      problem.raise("EINTR", "interrupted")
    end
  end

  local quote, home = core.template.quote, fs.dirname(dir)
  local runtimes, nvidia_smi = table.concat(M.RUNTIMES, " "), connection:path_of("nvidia_smi")
  problem.check(fs.write(dir .. "/question", "Can a compute node see this?\n"))
  local job = submission.submit(connection, {
    name = "tidemark-doctor",
    body = SCRIPT:format(quote(dir), quote(nvidia_smi), NOT_VISIBLE, runtimes, NOT_WRITABLE),
    request = wanted_by(site, options),
  })
  local watchful = connection:with({ on_wait = stop_if_interrupted })
  local ending, message = await(connection, watchful, job, options.seconds)

  if not ending then
    return { status = "unknown", message = assert(message) }
  elseif ending.exit_code == NOT_VISIBLE then
    return failed("a compute node cannot see %s; give runs a --dir on a shared disk", home)
  elseif ending.exit_code == NOT_WRITABLE then
    return failed("a compute node sees %s, but cannot write there", home)
  elseif not ending.ok then
    return failed("the test job %s ended as %s, code %d", job.id, ending.state, ending.exit_code)
  end
  local patience = assert(units.time((site.patience or {}).output or OUTPUT_PATIENCE))
  local facts = read_facts(dir .. "/answer", patience, stop_if_interrupted)
  if not facts then
    return failed("what a compute node wrote to %s did not show up here", home)
  end
  local found = ("%s can read and write %s (job %s)"):format(facts.host[1], home, job.id)
  return { status = "ok", message = found, facts = facts }
end

return M
