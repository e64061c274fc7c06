-- Translates a test of CloudAI's template Sleep, which runs without a container.
local arguments = require "tidemark.recipe.import.cloudai.arguments"

---@type CloudaiTemplate
local M = { maker = "tm.recipe", ignored = "predictor extra_cmd_args extra_container_mounts" }

local DEFAULT_SECONDS = 5

local function seconds_in(node)
  local seconds = node:number()
  return seconds >= 0 and seconds or node:refuse("a number from 0 up")
end

---@param test CloudaiTest
local function seconds_of(test)
  local seconds = DEFAULT_SECONDS
  for _, argument in ipairs(test.arguments) do
    if argument.name == "seconds" then
      seconds = arguments.value(argument, seconds_in)
    else
      argument.node:warn("has no effect on Sleep")
    end
  end
  return seconds
end

function M.command(test)
  local prologue = test.variables.prologue
  return {
    params = { { "seconds", seconds_of(test) } },
    fields = { { "run", (prologue and prologue .. "; " or "") .. "sleep {{seconds}}" } },
  }
end

function M.hook(test)
  return { words = { "sleep", tostring(seconds_of(test)) } }
end

return M
