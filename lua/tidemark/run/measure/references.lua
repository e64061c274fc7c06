-- Keeps the entries of references files in a run, so that a later edit changes no verdict. They are
-- in files of their own, since there may be thousands and only judging needs them.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---@class FrozenReferences
---@field file string  in the run folder; it holds a list of ChosenEntries
---@field sha256 string

---A run may be judged before its new references are stored, or without ever storing them.
---@type table<FrozenReferences, ChosenEntries[]>
local in_memory = setmetatable({}, { __mode = "k" })

---@param part Measure  of one recipe, which gains them
---@param chosen? ChosenEntries[]
---@param dir string  in the run folder, with its slash
---@param sources table<string, string>  gains the text to keep
function M.freeze(part, chosen, dir, sources)
  part.references = nil
  if chosen and chosen[1] then
    local content = core.json.encode(chosen) .. "\n"
    local sha256 = core.system.sha256(content)
    local frozen =
      { file = ("%sreferences/%s.json"):format(dir, sha256:sub(1, 12)), sha256 = sha256 }
    part.references, sources[frozen.file], in_memory[frozen] = frozen, content, chosen
  end
end

---@param folder Folder
---@param part? Measure
---@return ChosenEntries[]
function M.read(folder, part)
  local frozen = part and part.references
  if not frozen or in_memory[frozen] then
    return frozen and in_memory[frozen] or {}
  end
  local path = folder.path .. "/" .. frozen.file
  local content = fs.read(path)
  if not content or core.system.sha256(content) ~= frozen.sha256 then
    local advice = "restore it, or take the files as they are now with `resume --reload`"
    problem.usage("%s is gone or was edited; %s", fs.relative(path), advice)
  end
  local shapes, chosen = require "tidemark.run.store.shapes", core.json.decode(assert(content))
  local complaint = require("tidemark.run.store.shape").complaint(shapes.references, chosen)
  problem.check(not complaint, ("%s is damaged: %s"):format(path, complaint), "EJOURNAL")
  return chosen
end

---@param folder Folder
---@param part Measure
---@return Expectation[]
function M.entries(folder, part)
  return tables.flat_map(M.read(folder, part), tables.field("expect"))
end

---@param folder Folder
---@param part Measure
---@return boolean  true if the folder, and not a file that was just read, gives Lua to run
function M.have_code(folder, part)
  return not in_memory[part.references]
    and tables.any(M.entries(folder, part), tables.field("where"))
end

return M
