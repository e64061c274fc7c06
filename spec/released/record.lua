-- Pins a new release. Copy the last release's folder to spec/released/VERSION, add a case for each
-- new thing, archive its runs in spec/archive/VERSION, and run this in the release's checkout:
--
--   build/tidemark exec spec/released/record.lua VERSION commands functions outputs ...
--
-- It writes the build's answers under the cases. The kinds that are named `cluster-*` need
-- `spec/support/cluster up` first. Then delete the pins that depend on the machine or on timing,
-- such as why a job waits. A folder is never recorded again once its release is out.
package.path = "?.lua;" .. package.path

local kinds = require "spec.released.kinds"
local pins = require "spec.released.pins"
local release = require "spec.released.release"

local version = ...
local built = require("tidemark").version
assert(version == built, ("this build is %s, so it cannot record %s"):format(built, version))

for _, kind in ipairs({ select(2, ...) }) do
  local path = release.path(version, kind .. ".txt")
  local cases = pins.read(path)
  local box = kind:find("^cluster")
      and release.fill(require("spec.support.cluster").sandbox(), version)
    or release.sandbox(version)
  for _, case in ipairs(cases) do
    local ok, answer = pcall(kinds[kind], box, case.question)
    case.pinned = ok and answer or error(("%s: %s"):format(case.question, answer), 0)
  end
  box:remove()
  pins.write(path, cases)
end
