-- Turns a pattern of sbatch's --output into a shell word. The script makes a link of that name, so
-- that the file itself stays where the parsers and `logs` look for it.
local core = require "tidemark.core"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---Without Slurm, the script's process id stands for the job's id.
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

return M
