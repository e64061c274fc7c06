-- The pins that need Slurm.
local check = require "spec.released.check"
local cluster = require "spec.support.cluster"
local release = require "spec.released.release"

for _, version in ipairs(release.versions()) do
  cluster.describe("release " .. version, function()
    for _, kind in ipairs({ "cluster-point-ids", "cluster-outputs" }) do
      it("keeps its " .. kind, function()
        local box = release.fill(cluster.sandbox(), version)
        finally(function()
          box:remove()
        end)
        local lost = check(box, version, kind)
        assert(lost == "", "these are lost:\n" .. lost)
      end)
    end
  end)
end
