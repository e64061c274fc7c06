-- OSCAR's files on Slurm and in Apptainer, with a stand-in for `cm` in the image.
local cluster = require "spec.support.cluster"
local files = require "spec.recipe.import.oscar_files"
local fs = require "tidemark.util.fs"
local job_spelling = require "spec.support.job_spelling"
local json = require("tidemark.core").json
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tools = require "spec.support.tools"

tools.describe("with Apptainer,", function()
  cluster.describe("OSCAR's files", function()
    local box

    lazy_setup(function()
      box = cluster.sandbox()
      box.env.PATH = tools.apptainer_bin .. ":" .. box.env.PATH
      tools.busybox_image(box)
      local stand_in = assert(fs.read(sandbox.root .. "/spec/support/mlperf_stand_in"))
      box:write("busybox-image/bin/cm", stand_in, { executable = true })
      box:write("busybox-image/CM/repos.json", '["/CM/local"]\n')
      box:write("busybox-image/CM/local/targets", "warm\n")
      box:write("val/ILSVRC2012_val_00000001.JPEG", "")
      box:write("config.yaml", (files.CONFIG:gsub('"image"', "busybox-image"):gsub('"%./"', "out")))
      box:write("runs.csv", files.TABLE)
    end)

    lazy_teardown(function()
      box:remove()
    end)

    it("run as they are, and every key has its effect", function()
      local shown = runs.output(box:tidemark("run", "config.yaml", "runs.csv", "--format", "json"))
      local results = json.decode(shown)
      local dir = "out/tidemark-runs/" .. results.run .. "/"
      assert.equal(4, #results.trials)
      for _, trial in ipairs(results.trials) do
        local is_vision = trial.nodes.label == "1"
        local folder = dir .. trial.dir .. "/"
        assert.same({ "gpu02" }, trial.nodes.hosts)
        assert.equal(1234.5, runs.metric(trial, "headline"))
        assert.matches("execution_mode is test", trial.unranked)
        assert.equal(is_vision and "warm\n1\n" or "warm\n2.5\n", box:read(folder .. "remembered"))
        local calls = box:read(folder .. "calls")
        assert.equal(is_vision, calls:find("--input=" .. box:path("val"), 1, true) ~= nil)
        assert.matches("--adr.compiler.tags=gcc --hw_name=default", calls, 1, true)

        local job = job_spelling(runs.output(box:run({ "scontrol", "show", "job", trial.job })))
        local gres = is_vision and "gres:gpu:1" or "gres:gpu:h100:2"
        for _, field in ipairs({ "Account=physics", "TimeLimit=01:00:00", "Node=512M", gres }) do
          assert.matches(field, job, 1, true)
        end
        local id = job:match("^JobId=(%d+)")
        assert.is_true(box:exists(dir .. "logs/" .. id .. ".out"))
        assert.is_true(box:exists(dir .. "logs/" .. id .. ".err"))
      end
    end)
  end)
end)
