-- Finds the container runtimes and the GPUs of a machine. One script does that, both here and in
-- the doctor's job on a compute node.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local records = require "tidemark.job.records"
local text = require "tidemark.util.text"

local M = {}

M.RUNTIMES = { "apptainer", "singularity", "enroot", "podman", "docker" }

---nvidia-smi prints the cause of its failure to stdout.
local SCRIPT = [=[
ask() {
  local output line code kind=$1
  type "$2" &>/dev/null || return
  output=$(timeout -k 5 20 "${@:2}" 2>&1)
  code=$?
  if ((code != 0)); then
    echo "failure ${2##*/} fails with exit code $code: ${output//$'\n'/ }"
    return 1
  fi
  while read -r line; do echo "$kind $line"; done <<<"$output"
}
echo "host ${SLURMD_NODENAME:-$HOSTNAME}"
for runtime in %s; do
  type "$runtime" &>/dev/null && echo "runtime $runtime"
done
ask nvidia %s --query-gpu=name,driver_version --format=csv,noheader
ask amd amd-smi static --asic --driver || ask amd rocm-smi --showproductname --showdriverversion
[[ ! -e /dev/kfd ]] || echo "device /dev/kfd"
echo "end of the answer"
]=]

---@class Survey
---@field host string
---@field runtimes string[]  programs on the PATH
---@field gpus string[]  the model of each, with its driver's version
---@field gpu_tool? string  that listed them
---@field failures string[]  of the tools for GPUs
---@field has_amd_device? boolean

---@param connection Connection
---@return string script
function M.script(connection)
  local nvidia_smi = core.template.quote(connection:path_of("nvidia_smi"))
  return SCRIPT:format(table.concat(M.RUNTIMES, " "), nvidia_smi)
end

---@param answer string  what the script printed
---@return Survey? survey  nil if the answer is not whole
function M.read(answer)
  if not answer:find("end of the answer\n$") then
    return nil
  end
  local survey, amd = { runtimes = {}, gpus = {}, failures = {} }, {}
  for _, line in ipairs(text.split(answer, "\n")) do
    local kind, value = text.printable((line:gsub("\t", " "))):match("^(%a+) (.+)$")
    if kind == "host" then
      survey.host = value
    elseif kind == "runtime" then
      table.insert(survey.runtimes, value)
    elseif kind == "failure" then
      table.insert(survey.failures, (text.trim(value):gsub(":$", "")))
    elseif kind == "device" then
      survey.has_amd_device = true
    elseif kind == "nvidia" and value:find(", %d[%d.]*$") then
      survey.gpu_tool, survey.gpus[#survey.gpus + 1] = "nvidia-smi", value
    elseif kind == "amd" then
      records.add_amd_fact(amd, value)
    end
  end
  for _, model in ipairs(survey.gpus[1] and {} or amd.gpus or {}) do
    survey.gpu_tool = "AMD's SMI"
    table.insert(survey.gpus, amd.driver and ("%s, %s"):format(model, amd.driver) or model)
  end
  return survey
end

---@param connection Connection
---@return Survey
function M.here(connection)
  local result = core.slurm.run({ argv = { "bash", "-pc", M.script(connection) } })
  return problem.check(M.read(result and result.stdout or ""), "bash cannot be run")
end

return M
