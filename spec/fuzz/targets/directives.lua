-- The input is a user's batch script, whose #SBATCH lines are read.
local directives = require "tidemark.plan.batch_script.directives"
local request = require "tidemark.recipe.request"

local M = {}

M.seeds = {
  "#!/bin/bash\n#SBATCH -N1-2 -t 1-2:30 --mem 4G # note\n\n#SBATCH --exclusive -J 'a b'\nsrun a\n",
  '#SBATCH --constraint="a|b" --comment=a\\#b --export=NONE --ntasks-per-no=2 -t UNLIMITED\n',
  "#SBATCH --array=1-3\n",
}

function M.check(bytes)
  local read, message, line = directives.read(bytes)
  if not read then
    assert(message and line, "a refusal lacks its cause or its line")
    return false
  end
  for _, level in ipairs(directives.resources(read) or {}) do
    for name in pairs(level.fields) do
      assert(name == "sbatch" or request.by_name[name], "a directive sets no resource")
    end
  end
  return true
end

return M
