-- Returns what this build has lost of one file of pins, as text that is empty if all is kept.
local kinds = require "spec.released.kinds"
local pins = require "spec.released.pins"
local release = require "spec.released.release"

return function(box, version, kind)
  local report = {}
  for _, case in ipairs(pins.read(release.path(version, kind .. ".txt"))) do
    assert(case.pinned:lines()[1], "nothing is pinned for " .. case.question)
    local ok, answer = pcall(kinds[kind], box, case.question)
    local lost = ok and pins.lost(case.pinned, answer) or { answer }
    if lost[1] then
      report[#report + 1] = ("> %s\n%s\n"):format(case.question, table.concat(lost, "\n"))
    end
  end
  return table.concat(report)
end
