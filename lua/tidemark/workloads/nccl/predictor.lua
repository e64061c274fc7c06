-- Calls a Python program that predicts a collective's time, as CloudAI does. It runs where the
-- trial is judged, since it needs the results and compute nodes may have no network for pip.
local T = require "tidemark.recipe.types"
local core = require "tidemark.core"
local csv = require "tidemark.util.formats.csv"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

M.fields = T.record("Predictor", {
  T.required("git", T.text) "The predictor is in this repository.",
  T.field("commit", T.text) "This works as for a dataset.",
  T.field("ref", T.text) "This works as for a dataset.",
  T.field("submodules", T.boolean) "This works as for a dataset.",
  T.required("program", T.text) "The environment's bin has this program.",
  T.field("subpath", T.text) "The project is in this folder of the repository.",
  T.field("venv", T.text) "This environment has the predictor installed already.",
  T.field("from_requirements", T.boolean) "If true, requirements.txt wins over pyproject.toml.",
})

local SECONDS = 1800

---pip is given a copy of the project, since it writes into it.
local SCRIPT = [[
exec >predictor.log 2>&1
project=$1 venv=$2 program=$3 from_requirements=$4
if [ ! -e "$venv/bin/$program" ]; then
  python3 -m venv "$venv"
  rm -rf "$venv/project"
  cp -R "$project" "$venv/project"
  chmod -R u+w "$venv/project"
  if [ -e "$project/requirements.txt" ] &&
    { [ "$from_requirements" = true ] || [ ! -e "$project/pyproject.toml" ]; }; then
    (cd "$venv/project" && ../bin/python -m pip install -r requirements.txt)
  else
    "$venv/bin/python" -m pip install "$venv/project"
  fi
fi
rm -f predictor-output.csv
"$venv/bin/$program" --config "$project/conf/$5.toml" --model "$project/weights/$5.pkl" \
  --input-csv "$PWD/predictor-input.csv" --output-csv "$PWD/predictor-output.csv" --log-level INFO
]]

---@return string gpu, integer per_node, integer ranks
local function devices_in(output)
  local gpu, per_node, ranks = "Unknown", 0, 0
  for device, name in output:gmatch("#%s+Rank%s[^\n]-%sdevice%s+(%d+)%s+%b[]([^\n]*)") do
    gpu = text.trim(name):gsub("^NVIDIA%s+", "")
    per_node, ranks = math.max(per_node, tonumber(device) + 1), ranks + 1
  end
  return gpu, per_node, ranks
end

local function write_input(series, trial)
  local gpu, per_node, ranks = devices_in(trial.stdout)
  local lines = { "num_devices_per_node,num_ranks,message_size\n" }
  for index, key in ipairs(series.keys) do
    lines[index + 1] = ("%d,%d,%d\n"):format(per_node, ranks, key.size)
  end
  local ok, message = fs.write(trial.dir .. "/predictor-input.csv", table.concat(lines))
  return ok and gpu, message
end

---@return true? ok, string? message
local function call(given, model, dir)
  local repository, failure = fs.read(dir .. "/predictor.path")
  if not repository then
    return nil, failure
  end
  local project = repository .. "/" .. (given.subpath or ".")
  local venv = given.venv or repository .. "-venv-" .. core.system.sha256(project):sub(1, 8)
  local argv = { "sh", "-ec", SCRIPT, "predictor", project, venv, given.program }
  tables.extend(argv, { tostring(given.from_requirements), model })
  local child <close>, message = core.process.spawn(argv, { cwd = dir, timeout = SECONDS })
  if not child then
    return nil, message
  end
  while not child:result() do
    core.process.wait({ child })
  end
  local code = assert(child:result()).code
  return code == 0 or nil, ("exit code %d"):format(code)
end

---@return table<number, number>? times  by size
---@return string? message
local function read_output(dir)
  local content, message = fs.read(dir .. "/predictor-output.csv")
  local rows, times = nil, {}
  if content then
    rows, message = csv.decode(content)
  end
  for _, row in ipairs(rows or {}) do
    local size, time = core.scan.number(row.message_size or ""), core.scan.number(row.dur or "")
    if size and text.is_finite(time) then
      times[size] = time
    end
  end
  return next(times) and times, message or "its output has no message_size with a dur"
end

---@return table<number, number>? times, string? message
local function predict(given, series, p, trial)
  local gpu, message = write_input(series, trial)
  if not gpu then
    return nil, message
  end
  local collective = fs.basename(p.subtest_name):gsub("_perf", ""):gsub("_mpi", "")
  local ok, failure = call(given, gpu .. "/" .. collective, trial.dir)
  if not ok then
    return nil, failure
  end
  return read_output(trial.dir)
end

---A predictor that fails only causes a warning, since the measurement is valid without it.
local function predicted_time(given)
  return function(m, p, trial)
    local times, failure = predict(given, m.time, p, trial)
    if not times then
      local log = fs.relative(trial.dir .. "/predictor.log")
      terminal.say(text.printable(("warning: no prediction: %s; see %s"):format(failure, log)))
      return nil
    end
    local items = tables.map(m.time.keys, function(key)
      return times[key.size] and { key = key, value = times[key.size] }
    end)
    return items[1] and items
  end
end

local function prediction_error(m)
  local items = {}
  for index, key in ipairs(m.predicted_time and m.predicted_time.keys or {}) do
    local measured = m.time:at(key)
    local value = 100 * math.abs(m.predicted_time[index] - measured) / measured
    items[#items + 1] = text.is_finite(value) and { key = key, value = value } or nil
  end
  return items[1] and items
end

---@param recipe table  the fields of one, which gain what the predictor needs and gives
---@param given table
function M.add(recipe, given)
  local repository =
    { git = given.git, commit = given.commit, ref = given.ref, submodules = given.submodules }
  recipe.datasets = tables.merge(recipe.datasets, { predictor = repository })
  recipe.files = tables.merge(recipe.files, { ["predictor.path"] = "{{tm.datasets.predictor}}" })
  recipe.metrics = tables.merge(recipe.metrics, {
    predicted_time = { value = predicted_time(given), unit = "us", optional = true },
    prediction_error = { value = prediction_error, unit = "%", optional = true },
  })
end

return M
