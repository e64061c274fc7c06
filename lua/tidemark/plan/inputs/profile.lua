-- Puts a profiler before the command. Each rank gets an output of its own.
local launch = require "tidemark.job.launch"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local NSYS_OPTIONS = text.split(
  "sample trace force_overwrite capture_range capture_range_end cuda_graph_trace "
    .. "gpu_metrics_devices",
  " "
)

---@param options table
---@return string[] words
local function nsys_prefix(options)
  local output = options.output or "profile"
  if not output:find("job.rank", 1, true) then
    output = output .. ".{{job.rank}}"
  end
  local words = { options.nsys_binary or "nsys", options.task or "profile", "--output=" .. output }
  for _, name in ipairs(NSYS_OPTIONS) do
    if options[name] ~= nil then
      words[#words + 1] = ("--%s=%s"):format(name:gsub("_", "-"), text.scalar(options[name]))
    end
  end
  return tables.extend(words, options.extra_args)
end

---The profiler's stderr goes to a file, and the command gets the trial's back.
local SPLIT = [[exec -- %s sh -c 'exec "$@" 2>&9 9>&-' run %s 9>&2 2>%s]]
local LOG = '"$TIDEMARK_TRIAL_DIR/profile.$TIDEMARK_JOB_RANK.log"'

---`perf stat` exits 0 if a signal ends its command, so a shell in between gives an exit code.
---Other profilers do without it, since not all of them follow a child.
local AS_CHILD = [[sh -c '"$@"; exit $?' run ]]

---@param renderer Renderer
---@param job Job  of a trial, whose recipe has a `profile`
function M.apply(renderer, job)
  local profile, step = renderer.context.recipe.profile, launch.run_step(job)
  local nsys = profile == "nsys" and {} or profile.nsys
  if nsys and nsys.enable == false then
    return
  end
  local words = nsys and nsys_prefix(nsys) or profile --[[@as table]]
  local prefix = renderer:words(words, renderer.context.place:at("profile"))
  local is_perf = not nsys and prefix:find("%f[%w]perf%f[%W]")
  local command = (is_perf and AS_CHILD or "") .. render.as_words(step)
  if prefix:find("TIDEMARK_JOB_RANK", 1, true) then
    step.words = prefix .. " " .. command
    step.script = "exec -- " .. step.words
  else
    step.script, step.words = SPLIT:format(prefix, command, LOG), nil
  end
end

return M
