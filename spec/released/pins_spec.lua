-- What each release offered is still there. A failure lists the pins that are lost: mend the code,
-- and leave the pins as they are. record.lua says how a release is added.
local check = require "spec.released.check"
local pins = require "spec.released.pins"
local release = require "spec.released.release"

local KINDS = { "commands", "exit-codes", "outputs", "point-ids", "functions", "modules", "fields" }

for _, version in ipairs(release.versions()) do
  describe("release " .. version, function()
    for _, kind in ipairs(KINDS) do
      it("keeps its " .. kind, function()
        local box = release.sandbox(version)
        finally(function()
          box:remove()
        end)
        local lost = check(box, version, kind)
        assert(lost == "", "these are lost:\n" .. lost)
      end)
    end
  end)
end

describe("a pin", function()
  local function lost(pinned_line, line)
    local pinned, answer = pins.answer(), pins.answer()
    pinned:add_line(pinned_line)
    answer:add_line(line)
    return pins.lost(pinned, answer)
  end

  it("allows a new word, and a value for a bare one", function()
    assert.same({}, lost("a: cost id=string", "a: cost=number id=string name=string"))
  end)

  it("is lost with its subject, its word or its value", function()
    assert.same({ "a: id" }, lost("a: id", "b: id"))
    assert.same({ "a: id" }, lost("a: id", "a: ids"))
    assert.same({ "a: id=string" }, lost("a: id=string n", "a: id=number n"))
  end)
end)
