-- ReFrame, JUBE and submitit as contenders, where they are on the PATH.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"

local M = {}

local dir = fs.dirname(debug.getinfo(1, "S").source:sub(2))

local function says(pattern)
  return function(stdout)
    return stdout:find(pattern) ~= nil
  end
end

local function reframe(file, system, action, verify)
  local argv = { "reframe", "-C", dir .. "/reframe_config.py", "--system", system, "--nocolor" }
  tables.extend(argv, { "-c", dir .. "/" .. file, action })
  return fs.which("reframe") and { name = "ReFrame", argv = argv, verify = verify } or false
end

---JUBE writes beside its input, so it gets a copy.
local function jube(file, command, verify)
  local argv = { "sh", "-c", ('cp "$0" . && %s %s'):format(command, file), dir .. "/" .. file }
  return fs.which("jube") and { name = "JUBE", argv = argv, verify = verify } or false
end

local function submitit(bench, arguments, verify)
  local argv = tables.extend({ "python3" }, arguments)
  local is_there = pcall(bench.time, { "python3", "-c", "import submitit" })
  return is_there and { name = "submitit", argv = argv, verify = verify }
end

---@return Contender[]
local function those_found(bench, env, peers)
  return tables.map(peers, function(peer)
    local own = tables.merge(core.system.environment(), env, { HOME = bench.folder() })
    return peer and tables.merge(peer, { env = own, is_slow = true }) or nil
  end)
end

local JUBE_RUN = "jube run --hide-animation --result"

---@param bench Bench
---@param backend "local"|"slurm"
---@param count integer
---@return Contender[]
function M.trials(bench, backend, count)
  local command = JUBE_RUN .. " --tag local --"
  if backend == "slurm" then
    command = 'jube-autorun -p 1 -o -r "--tag slurm"'
  end
  local all_passed = says(("PASSED.*Ran %d/%d"):format(count, count))
  return those_found(bench, { TRIALS = tostring(count) }, {
    reframe("reframe_trials.py", backend, "--run", all_passed),
    jube("jube_trials.xml", command, function(stdout)
      return select(2, stdout:gsub("\n1%f[\n]", "")) == count
    end),
    submitit(bench, { dir .. "/submitit_trials.py", backend }, bench.prints(count)),
  })
end

---The least that each does: list one test, print its version, be imported.
---@param bench Bench
---@return Contender[]
function M.start_up(bench)
  return those_found(bench, { TRIALS = "1" }, {
    reframe("reframe_trials.py", "local", "--list", says("Found 1 check")),
    fs.which("jube") and { name = "JUBE", argv = { "jube", "--version" } } or false,
    submitit(bench, { "-c", "import submitit" }),
  })
end

---@param bench Bench
---@param log string
---@param pattern string
---@return Contender[]
function M.scan(bench, log, pattern)
  return those_found(bench, { LOG = log, PATTERN = pattern }, {
    reframe("reframe_scan.py", "local", "--run", says("PASSED")),
    jube("jube_scan.xml", JUBE_RUN, says("149%.95")),
  })
end

return M
