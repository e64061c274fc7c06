-- A ready-made service is a plain entry for a recipe's `services`, made from a few options.
local T = require "tidemark.recipe.types"
local origin = require "tidemark.recipe.lua.origin"
local tables = require "tidemark.util.tables"

local M = {}

---@class ServiceMaker
---@field options Type
---@field make fun(options: table): table

---@param name "etcd"|"ray"
---@param options? table
---@return table service
function M.make(name, options)
  options = options or {}
  local maker = require("tidemark.recipe.services." .. name) --[[@as ServiceMaker]]
  T.check(maker.options, options, origin.here())
  local service = maker.make(options)
  service.container, service.after = options.container, options.after
  service.env = tables.merge(options.env, service.env)
  service.ready.timeout = options.ready_timeout
  return service
end

return M
