-- Writes the script of each task, which waits for its turn and starts one process of nixlbench.
local fields = require "tidemark.workloads.fields"
local tables = require "tidemark.util.tables"

local M = {}

local word = fields.word

---nixlbench numbers its processes as they arrive, so each starts once the one before has a rank.
---The file that signals this is made first and opened anew for each read, because only then does
---NFS show another node's write at once.
local AWAIT_TURN = [=[
rank={{tm.job.rank}} first_address={{tm.job.address}}
if ((rank > 0)); then
  exec >"rank.$rank.log"
  : >>".turn.$rank"
  until read -r first_address <".turn.$rank"; do sleep 0.02; done
fi
pass_turn() {
  while IFS= read -r line; do
    printf '%%s\n' "$line"
    if [[ $line == *%s* ]]; then
      echo "$first_address" >>".turn.$((rank + 1))"
      exec cat
    fi
  done
  echo "nixlbench ended before it had a rank" >&2
  return 1
}
]=]

---The exit code is nixlbench's own, unless that is 0.
local IN_TURN = [=[
set +e
%s | pass_turn
exit "$((PIPESTATUS[0] ? PIPESTATUS[0] : PIPESTATUS[1]))"
]=]

---ASIO prints no rank. These backends announce themselves as "NAME backend" once they have one.
local IS_TERSE = tables.set({ "GPUNETIO", "Mooncake", "UCCL" })

---@param run NixlRun
---@return string text  that a process prints when it has its rank
local function rank_message(run)
  if run.rendezvous == "etcd" then
    return "Registered as rank"
  end
  return IS_TERSE[run.flags.backend] and run.flags.backend .. " backend" or "Init nixl worker"
end

---Each process gets its own folder, since nixlbench reads and overwrites files of fixed names.
local OWN_FOLDER = [[
files=$(mktemp -d %s/tidemark.XXXXXX)
trap 'rm -rf "$files"' EXIT
]]

---@param run NixlRun
---@return table<string, string> words  for the flags that only the job can fill in
local function flags_of_job(run)
  local words = {}
  if run.has_own_etcd then
    words.etcd_endpoints = "http://{{tm.services.etcd.address}}:{{tm.services.etcd.ports.client}}"
  elseif run.rendezvous == "etcd" then
    -- The group is the job's own, since keys that others leave in etcd would count as processes.
    words.benchmark_group = "tidemark-{{tm.job.token}}"
  elseif run.rendezvous == "asio" then
    words.asio_address, words.asio_port = '"$first_address"', "{{tm.ports.asio}}"
  end
  return words
end

---@param run NixlRun
---@param program string
---@param secrets table<string, string>  the variable that holds each such flag
---@return string template
function M.script(run, program, secrets)
  local words, script = flags_of_job(run), ""
  for name, value in pairs(run.flags) do
    words[name] = word(value)
  end
  for name, variable in pairs(secrets) do
    words[name] = ('"$%s"'):format(variable)
  end
  if run.uses_files and not run.flags.filenames then
    script = script .. OWN_FOLDER:format(words.filepath or "{{tm.trial.dir}}")
    words.filepath = '"$files"'
  end
  local command = word(program)
  for name, value in tables.sorted_pairs(words) do
    command = ("%s \\\n  --%s=%s"):format(command, name, value)
  end
  if run.processes == 1 then
    return script .. command
  end
  return script .. AWAIT_TURN:format(word(rank_message(run))) .. IN_TURN:format(command)
end

return M
