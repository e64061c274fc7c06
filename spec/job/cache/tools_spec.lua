local sandbox = require "spec.support.sandbox"
local tools = require "spec.support.tools"

describe("the tools from conda-forge", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("are skipped where they are missing, except in CI", function()
    local file = box:write(
      "case_spec.lua",
      [[
        require("spec.support.tools").describe("outer", function()
          setup(function() error("a hook ran") end)
          it("needs Apptainer", function() error("the spec ran") end)
        end)
      ]]
    )
    box:run({ "cp", "-R", sandbox.build .. "/lib", box.dir })
    local function summary(ci)
      local env = { TIDEMARK_BUILD = box.dir, TIDEMARK_TOOLS = box:path("none"), CI = ci }
      local argv = { "env", "--chdir=" .. sandbox.root, "tools/run-specs", file }
      return box:run(argv, { env = env }).stdout:match("([^\n]*)\n$")
    end
    assert.equal("0 passed, 0 failed, 1 skipped", summary(false))
    assert.equal("0 passed, 1 failed, 0 skipped", summary("true"))
  end)

  tools.describe("once installed", function()
    it("run bash in the busybox image", function()
      local script = "words=(a b); echo ${words[1]}; readlink /bin/ls"
      local apptainer = tools.apptainer_bin .. "/apptainer"
      local image = tools.busybox_image(box)
      local result = box:run({ apptainer, "exec", "--userns", image, "bash", "-c", script })
      assert.equal("b\nbusybox\n", result.stdout, result.stderr)
    end)

    it("pack that image as a SIF", function()
      tools.busybox_image(box, "sif")
      assert.matches("SIF_MAGIC", box:read("busybox.sif"):sub(1, 64), 1, true)
    end)
  end)
end)
