-- A run folder holds its recipe's digest, which covers the commands of bundled recipes and
-- services. Where such a command has changed since 0.1.0, the digest still takes the old text, so
-- that older runs can be resumed. That is safe, since their job scripts are in their folders.
local M = {}

---Each is a pattern for today's text, and the text of 0.1.0.
local CHANGES = {
  { "link=/dev/shm/ray%-%$%(basename", "link=/tmp/ray-$(basename" },
  { "someone else's, or /dev/shm cannot", "someone else's, or /tmp cannot" },
  { "{{mpirun}} {{contain}} ior ", "mpirun -np {{nodes.total.tasks}} ior " },
}

---@param value any  a recipe, or a part of one
---@return any copy
function M.with_old_commands(value)
  if type(value) == "table" then
    local copy = {}
    for key, item in pairs(value) do
      copy[key] = M.with_old_commands(item)
    end
    return copy
  elseif type(value) == "string" then
    for _, change in ipairs(CHANGES) do
      value = value:gsub(change[1], change[2])
    end
  end
  return value
end

return M
