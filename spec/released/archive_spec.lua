-- The archived runs of a release stay as it wrote them. spec/archive/ has the specs that open them.
local release = require "spec.released.release"
local sandbox = require "spec.support.sandbox"

local COMPARE = 'find . ! -type d -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | diff "$0" -'

for _, version in ipairs(release.versions()) do
  describe("the archive of release " .. version, function()
    it("has the same files, byte for byte", function()
      local argv = { "sh", "-c", COMPARE, release.path(version, "archive.sha256") }
      local result = sandbox.execute(argv, { cwd = "spec/archive/" .. version })
      assert.equal(0, result.code, result.stdout .. result.stderr)
    end)
  end)
end
