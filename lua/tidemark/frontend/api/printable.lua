-- Makes plain data print in Lua as the command would print it.

---@generic T
---@param data T
---@param kind string  the name of a module in report/terminal that has the function `report`
---@return T data  the same table
return function(data, kind)
  return setmetatable(data, {
    __name = "tm." .. kind,
    __tostring = function()
      return require("tidemark.report.terminal." .. kind).report(data)
    end,
  })
end
