local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Write a recipe to start from." }

M.examples = [[
  tidemark new mine    writes mine.lua, which runs as it is]]

local STARTER = [==[

return tm.recipe {
  description = "How fast dd copies zeros",

  -- A list is an axis: each combination of values is one point.
  params = { block = { "4K", "1M" }, blocks = 200 },

  -- On a cluster, uncomment and adjust:
  -- nodes = { 1, 2 },
  -- resources = { partition = "compute", time = "10m", tasks_per_node = 1 },

  -- Text is a bash script and a list is an argv; {{...}} is filled in and quoted for you.
  run = "LC_ALL=C dd if=/dev/zero of=/dev/null bs={{block}} count={{blocks}} 2>&1",

  -- A trial passes only if the command exits 0 and every metric is found.
  metrics = {
    copied = { match = [[^(\d+) bytes]], unit = "B" },
    elapsed = { match = [[copied, (\S+) s]], unit = "s", better = "lower" },
    rate = {
      value = function(m)
        return m.copied / m.elapsed / 1e9
      end,
      unit = "GB/s",
      better = "higher",
    },
  },

  repeats = 3,
}
]==]

M.flags = { { "name NAME", "The recipe's name, or its file." } }

---@param arguments table
function M.run(arguments)
  local path = arguments.name:gsub("%.lua$", "") .. ".lua"
  if fs.basename(path) == ".lua" then
    problem.usage("give the recipe a name, as in: tidemark new mine")
  end
  problem.check(fs.save_new(path, STARTER))
  local word = core.template.quote(path)
  terminal.say(("wrote %s; next: tidemark plan %s, then tidemark run %s"):format(path, word, word))
end

return M
