-- Checks that the symbolic links in a folder stay inside it.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_FOLLOWED = 40

---Follows a link as the kernel would, but without the disk, since it may dangle.
---@param name string
---@param targets table<string, string>  of all links, by name
---@return string? reason
local function follow(name, targets)
  local reached, ahead, followed = {}, text.split(name, "/"), 0
  while #ahead > 0 do
    local part = table.remove(ahead, 1)
    if part == ".." and #reached == 0 then
      return "is a link that leads outside"
    elseif part == ".." then
      table.remove(reached)
    elseif part ~= "." then
      reached[#reached + 1] = part
      local target = targets["./" .. table.concat(reached, "/")]
      if target then
        followed = followed + 1
        if target:find("^/") then
          return "is a link that leads outside"
        elseif followed > MOST_FOLLOWED then
          return "is a link that leads in circles"
        end
        table.remove(reached)
        ahead = tables.extend(text.split(target, "/"), ahead)
      end
    end
  end
end

---@param entries TreeEntry[]
---@return string? name, string? reason  about the first link that does not stay inside
function M.first_outside(entries)
  local targets = {}
  for _, entry in ipairs(entries) do
    targets[entry.name] = entry.attributes.target
  end
  for name in tables.sorted_pairs(targets) do
    local reason = follow(name, targets)
    if reason then
      return name, reason
    end
  end
end

return M
