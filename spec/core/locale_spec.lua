-- A script may call os.setlocale. In Turkish the decimal point is a comma, and the lower case of I
-- is not i.
local sandbox = require "spec.support.sandbox"

local SCRIPT = [[
local core = require "tidemark.core"
assert(os.setlocale("tr_TR.UTF-8"))
local header = assert(core.accounts.layout("JobID|AllocTRES|Elapsed"))
print(core.export.csv_row(
  header.positions.job,
  core.slurm.weights("LICENSE/a=1.5")["license/a"],
  core.slurm.associations("ACCOUNT|USER|RAWSHARES|FAIRSHARE\nroot||1|0.5")[1].fair_share,
  core.yaml.tree("2.5", error).value,
  core.yaml.tree(".INF", error).value,
  "-1.5"
))
]]

describe("the core", function()
  it("reads and writes the same in a Turkish locale", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    if box:run({ "sh", "-c", "localedef -i tr_TR -f UTF-8 ./tr_TR.UTF-8" }).code ~= 0 then
      return pending("needs localedef and the sources of locales")
    end
    box.env.LOCPATH = box.dir
    local result = box:tidemark("exec", box:write("script.lua", SCRIPT))
    assert.equal("1,1.5,0.5,2.5,inf,-1.5\n", result.stdout, result.stderr)
  end)
end)
