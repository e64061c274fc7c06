-- The archived runs of a release stay as it wrote them. spec/archive/ has the specs that open them.
local release = require "spec.released.release"
local sandbox = require "spec.support.sandbox"

local LIST = "find . ! -type d -print0 | LC_ALL=C sort -z | xargs -0 sha256sum"

for _, version in ipairs(release.versions()) do
  describe("the archive of release " .. version, function()
    it("has the same files, byte for byte", function()
      local pinned <close> = assert(io.open(release.path(version, "archive.sha256")))
      local found = sandbox.execute({ "sh", "-c", LIST }, { cwd = "spec/archive/" .. version })
      assert.equal(pinned:read("a"), found.stdout)
    end)
  end)
end
