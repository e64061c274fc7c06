-- Loads a module that another rock may or may not have installed.
require "tidemark.util.aliases"

---A module that is there and broken must not pass for one that is absent, so that raises.
---@param name string  which the caller has checked: after a semicolon `require` takes any path
---@return any module  nil if there is none
return function(name)
  local ok, module = pcall(require, name)
  if ok then
    return module
  elseif not tostring(module):find(("module '%s' not found"):format(name), 1, true) then
    error(module, 0)
  end
end
