-- What the fuzz targets share.
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"

local M = {}

M.folder = assert(os.getenv("FUZZ_FOLDER"), "tools/fuzz sets FUZZ_FOLDER")

function M.write(name, bytes)
  local path = M.folder .. "/" .. name
  assert(fs.make_dirs(fs.dirname(path)))
  -- ext4 sends a file to the disk when it is cut short and written again.
  os.remove(path)
  assert(fs.write(path, bytes))
  return path
end

-- A parser gives a value, or says why not.
function M.answer(value, message)
  assert(value ~= nil or type(message) == "string" and message ~= "", "refused without a reason")
  return value
end

local function with_traceback(raised)
  return problem.is(raised) and raised or debug.traceback(tostring(raised), 2)
end

-- For code that refuses by raising a Problem. Any other error would be exit 99.
function M.attempt(action, ...)
  local ok, outcome = xpcall(action, with_traceback, ...)
  if ok then
    return outcome
  end
  assert(problem.is(outcome), outcome)
  return nil
end

return M
