-- The history file: one entry a line. Entries are appended as they are typed, so that neither a
-- crash nor a second REPL loses any. A place that cannot be written only means no history.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local KEPT_ENTRIES = 1000
local ESCAPED = { ["\\"] = "\\\\", ["\n"] = "\\n" }
local UNESCAPED = { ["\\\\"] = "\\", ["\\n"] = "\n" }

---@return string?
function M.default_path()
  local state, home = os.getenv("XDG_STATE_HOME"), os.getenv("HOME")
  -- The XDG specification says to ignore a relative path.
  if state and state:find("^/") then
    return state .. "/tidemark/history"
  elseif home and home ~= "" then
    return home .. "/.local/state/tidemark/history"
  end
  return nil
end

---@param path string
---@param lines string[]
local function replace(path, lines)
  local draft = ("%s.%d"):format(path, core.system.identity().pid)
  if not core.editor.create_private(draft, "file") then
    return
  end
  local written = core.system.write_file(draft, table.concat(lines, "\n") .. "\n")
  if not (written and os.rename(draft, path)) then
    os.remove(draft)
  end
end

---A file that has grown to twice the entries that are kept is also trimmed.
---@param path string
---@return string[] entries  oldest first
function M.load(path)
  local file <close> = io.open(path, "rb")
  local lines = text.split(file and file:read("a") or "", "\n\0")
  local newest = table.move(lines, math.max(#lines - KEPT_ENTRIES + 1, 1), #lines, 1, {})
  if #lines > 2 * KEPT_ENTRIES then
    replace(path, newest)
  end
  return tables.map(newest, function(line)
    return (line:gsub("\\.", UNESCAPED))
  end)
end

---@param path string
---@param entry string
function M.append(path, entry)
  for slash in path:gmatch(".()/") do
    core.editor.create_private(path:sub(1, slash - 1), "directory")
  end
  core.editor.create_private(path, "file")
  core.system.write_file(path, entry:gsub("[\\\n]", ESCAPED) .. "\n", { append = true })
end

return M
