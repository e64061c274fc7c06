-- The input is a bash script. Nothing is run: a property spec in spec/plan compares with bash.
local nesting = require "tidemark.job.nesting"
local templates = require("tidemark.core").template

local M = {}

M.seeds = {
  "A=1 2>&1 srun -n 2 'a b' \"$x\" $'\\x41\\101\\n' \\\n| tee >(cat) # it's",
  "cat <<-E <<$'F'\n\t$(srun a) `b \\`c\\``\n\tE\ntext\nF\nx=$(cat <<G\nG)",
  'f() { g; }; function g () ( mpirun "`a`" ); case $1 in (a|b) f ;; esac',
  "for ((i = 1 << 2; i; i--)); do [[ a =~ (b|c) ]] && a=([1]=$[2]) {fd}<f; done",
  "x=$((a $(((b) ) )) | c); ((d) )",
  "env -u A timeout -k 1 5 bash -eo pipefail -c 'eval \"trap srun EXIT\"'",
}

local JOB = { launcher = { name = "srun" }, env = {}, request = {}, steps = { { name = "run" } } }
local PLACE = { fail = function() end }

function M.check(bytes)
  local commands, is_complete = templates.commands(bytes)
  for _, command in ipairs(commands) do
    assert(#command > 0, "a command has no name")
    local quoted = {}
    for index, word in ipairs(command) do
      assert(#word <= #bytes + 2, "a word is longer than the script")
      quoted[index] = templates.quote((word:gsub("\0", "")))
    end
    local again = templates.commands(": " .. table.concat(quoted, " "))
    assert(#again == 1 and #again[1] == #command + 1, "quoted words are split differently")
    for index, word in ipairs(command) do
      assert(again[1][index + 1] == word:gsub("\0", ""), "a quoted word reads back differently")
    end
  end
  nesting.check({ script = bytes }, JOB, PLACE)
  return is_complete
end

return M
