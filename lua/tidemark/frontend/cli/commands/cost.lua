local M = { summary = "Charge-back, billing weights, fair share and plugins, for all jobs." }

M.examples = [[
  tidemark cost usage --all-users --since 2027-01-01 --until 2027-02-01 --by account
  tidemark cost weights 'cpu[01-12]=5000' 'gpu[01-12]=10000'
  tidemark cost fairshare --weights CPU=1,GRES/gpu=10
  tidemark cost plugin --site prices.lua > job_submit.lua
  tidemark cost annotate --since 2027-01-01 --apply]]

local TOPICS = { "usage", "weights", "fairshare", "plugin", "annotate" }

---@param name string
---@return Command
local function topic(name)
  return (require("tidemark.frontend.cli.cost." .. name))
end

---@param parser any
---@param add_command fun(parent: any, name: string, command: Command)
function M.declare(parser, add_command)
  parser:command_target("topic")
  for _, name in ipairs(TOPICS) do
    add_command(parser, name, topic(name))
  end
end

---@param arguments table
---@return integer? code
function M.run(arguments)
  return topic(arguments.topic).run(arguments)
end

return M
