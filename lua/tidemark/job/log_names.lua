-- Further names for an attempt's output, in the patterns of sbatch's --output. They are links: the
-- files themselves stay where judging and `logs` look for them.
local core = require "tidemark.core"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---Without Slurm, the script's process stands for the job.
local PATTERNS = {
  A = "${SLURM_ARRAY_JOB_ID:-${SLURM_JOB_ID:-$$}}",
  a = "${SLURM_ARRAY_TASK_ID:-0}",
  J = "${SLURM_JOB_ID:-$$}",
  j = "${SLURM_JOB_ID:-$$}",
  N = "${SLURMD_NODENAME:-$HOSTNAME}",
  n = "0",
  s = "batch",
  t = "0",
  u = "${SLURM_JOB_USER:-$USER}",
  x = "${SLURM_JOB_NAME:-tidemark}",
}

local IS_NUMBER = "^[AaJjnt]$"
local WIDEST_NUMBER = 10

local DEFINE_LINK = [=[
  # tm_link FILE NAME replaces nothing, and its failure costs no trial.
  tm_link() {
    local tm_name=$2 tm_taken=0
    [[ $tm_name != /* && -f ../../run.json ]] && tm_name=../../logs/$tm_name
    local tm_free=$tm_name
    mkdir -p -- "$(dirname -- "$tm_name")" || return 0
    until ln -srT -- "$1" "$tm_free" 2>/dev/null; do
      [[ -e $tm_free || -L $tm_free ]] || { echo "cannot make the link $tm_free" >&2; break; }
      tm_free=$tm_name.$((++tm_taken))
    done
  }
]=]

local function expansion(width, letter)
  if letter == "%" then
    return "%"
  elseif not PATTERNS[letter] then
    return nil
  elseif width ~= "" and letter:find(IS_NUMBER) then
    local digits = math.min(assert(tonumber(width)), WIDEST_NUMBER)
    return ('"$(printf %%0%dd "%s")"'):format(digits, PATTERNS[letter])
  end
  return '"' .. PATTERNS[letter] .. '"'
end

---@param name string  such as "%j.out"
---@return string? word  for bash
---@return string? message
function M.word(name)
  if name:find("%c") or not name:find("[^/]$") then
    return nil, "expected the name of a file, on one line"
  end
  local word = ""
  for plain, percent, width, letter in name:gmatch("([^%%]*)(%%?)(%d*)(.?)") do
    local code = percent == "" and "" or expansion(width, letter)
    if not code then
      local known = "%j %J %A %a %N %n %s %t %u %x %%"
      return nil, ("unknown pattern '%%%s'; known: %s"):format(text.printable(letter), known)
    end
    word = word .. (plain ~= "" and quote(plain) or "") .. code
  end
  return word
end

---@param words { stdout?: string, stderr?: string }
---@return string commands  for tm_prepare
function M.commands(words)
  local code = DEFINE_LINK
  for _, file in ipairs({ "stdout", "stderr" }) do
    if words[file] then
      code = code .. ("  tm_link %s %s\n"):format(file, words[file])
    end
  end
  return code
end

return M
