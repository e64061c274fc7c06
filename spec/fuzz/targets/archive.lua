-- What tar and unzip list of an archive, by which it is refused or unpacked.
local archive = require "tidemark.job.cache.archive"
local fs = require "tidemark.util.fs"
local support = require "spec.fuzz.support"

local TARGET = support.folder .. "/unpacked"
assert(fs.make_dirs(TARGET))

local ARCHIVES = { support.write("a.tar", ""), support.write("a.zip", "PK\3\4") }

local M = {}

M.seeds = {
  [[
drwxr-xr-x 0/0 0 2027-01-01 00:00 "./d/"
-rw-r--r-- 0/0 9 2027-01-01 00:00 "d/a \"b\"\\\n"
lrwxrwxrwx 0/0 0 2027-01-01 00:00 "l" -> "d"
hrw-r--r-- 0/0 0 2027-01-01 00:00 "h" link to "d/a"
]],
  [[
Archive:  a.zip
-rw-r--r--  3.0 unx  9 tx stor 20270101.000000 d\a b
lrwxrwxrwx  3.0 unx  1 bx stor 20270101.000000 l
]],
}

function M.check(bytes)
  local task, is_taken = { dir = support.folder, tick = function() end }, false
  function task.run()
    return bytes
  end
  for _, path in ipairs(ARCHIVES) do
    is_taken = support.attempt(function()
      archive.unpack(task, path, TARGET)
      return true
    end) or is_taken
  end
  return is_taken
end

return M
