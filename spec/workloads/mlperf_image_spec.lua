local fs = require "tidemark.util.fs"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tools = require "spec.support.tools"

tools.describe("MLPerf in an image, under Apptainer,", function()
  it("starts from the image's own repositories, although HOME is the user's", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    box.env.PATH = tools.apptainer_bin .. ":/usr/bin:/bin"
    box.env.APPTAINER_USERNS = "1"
    tools.busybox_image(box)
    local stand_in = assert(fs.read(sandbox.root .. "/spec/support/mlperf_stand_in"))
    box:write("busybox-image/bin/mlcr", stand_in, { executable = true })
    for home, content in pairs({ ["busybox-image/home/mlcuser"] = "image\n", ["."] = "user\n" }) do
      local path = home == "." and box.dir or "/home/mlcuser"
      box:write(home .. "/MLC/repos/repos.json", ('["%s/MLC/repos/local"]\n'):format(path))
      box:write(home .. "/MLC/repos/local/targets", content)
    end
    box:write(
      "mlperf.lua",
      [[return tm.workloads.mlperf { container = "busybox-image", model = "resnet50",
        backend = "onnxruntime", device = "cpu", scenario = "Offline", execution_mode = "test",
        target_qps = 7 }]]
    )
    local run = runs.start(box, nil, { bundled = "mlperf.lua" })
    assert.equal("image\n7\n", run:read(run:passed()[1], "remembered"))
  end)
end)
