local manual = require "tidemark.frontend.help"
local request = require "tidemark.recipe.request"
local sandbox = require "spec.support.sandbox"
local tm = require "tidemark"

describe("tm.slurm, with no cluster", function()
  local function unplugged()
    return nil, "no line"
  end

  local slurm = tm.slurm({ executor = unplugged })

  local function assert_misuse(expected, action, ...)
    local ok, message = pcall(action, ...)
    assert.is_false(ok)
    assert.matches(expected, message, 1, true)
  end

  it("raises on bad options, with the place and advice", function()
    assert_misuse("client_spec.lua:", tm.slurm, { partiton = "a" })
    assert_misuse("did you mean 'partition'?", tm.slurm, { partiton = "a" })
    assert_misuse("did you mean 'sudo'?", tm.slurm, { executor = "sodo" })
    assert_misuse("did you mean 'sbatch'?", tm.slurm, { commands = { sbach = "x" } })
    assert_misuse("ssh needs a host", tm.slurm, { executor = "ssh" })
    assert_misuse("a host's name", tm.slurm, { executor = { "ssh", host = "-v" } })
    assert_misuse("only ssh", tm.slurm, { executor = { "sudo", host = "a" } })
    assert_misuse("give the unit", tm.slurm, { timeout = 30 })
    assert_misuse("cannot act as somebody", tm.slurm, { admin = "somebody" })
  end)

  it("raises on a bad job before it runs anything", function()
    local cases = {
      ["did you mean 'memory'?"] = { mem = "1G" },
      ["could be hours or minutes"] = { time = "03:15" },
      ["clashes with memory"] = { memory = 1, memory_per_cpu = 1 },
      ["text on one line"] = { name = "a\n#SBATCH --hold" },
      ["letters, digits"] = { prefix = "../up" },
      ["sbatch itself would obey"] = { env = { SBATCH_QOS = "high" } },
      ["NUL byte"] = { env = { A = "a\0B=b" } },
      ["absolute path"] = { dir = "here" },
      ["set the resource 'time'"] = { sbatch = { "--time=1" } },
    }
    for expected, fields in pairs(cases) do
      fields.body = "true"
      assert_misuse(expected, slurm.submit, slurm, fields)
    end
    assert_misuse("'body' is missing", slurm.submit, slurm, {})
    local here = tm.slurm({ commands = { sbatch = "/absent/sbatch" } })
    assert_misuse("cannot act as somebody", here.submit, here, { body = "true", user = "somebody" })
  end)

  it("raises on a bad choice of job or nodes", function()
    assert_misuse("a job's id", slurm.cancel, slurm, 0)
    assert_misuse("a job's id", slurm.cancel, slurm, "--user=bob")
    assert_misuse("id or its name", slurm.cancel, slurm, { user = "bob" })
    assert_misuse("give the unit", slurm.extend, slurm, 1, 30)
    assert_misuse("did you mean 'usable'?", slurm.total_cpus, slurm, { only = "useable" })
    assert_misuse("with a colon", slurm.health_check)
  end)

  it("returns the world's failures", function()
    assert.same({ nil, "the executor failed: no line", "EEXECUTOR" }, { slurm:health_check() })
    assert.equal("EEXECUTOR", select(3, slurm:wait(1)))
    local absent = tm.slurm({ commands = { scontrol = "/absent/scontrol" } })
    assert.equal("ENOSLURM", select(3, absent:total_cpus()))
  end)

  it("does not read an executor's silence as an empty queue", function()
    local silent = tm.slurm({
      executor = function()
        return { code = 0, stdout = "" }
      end,
    })
    assert.equal("EEXECUTOR", select(3, silent:find_job(1)))
  end)

  it("reads GPUs from commands.nvidia_smi", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    local function devices(script)
      local path = box:write("smi", "#!/bin/sh\n" .. script, { executable = true })
      return tm.slurm({ commands = { nvidia_smi = path } }):gpu_devices()
    end
    assert.same({
      { index = 0, name = "Card, large", driver = "550.1", memory_bytes = 40 << 30 },
      { index = 1, name = "Card", driver = "550.1" },
    }, devices("echo '0, 40960, 550.1, Card, large'; echo '1, [N/A], 550.1, Card'"))
    assert.equal("ENOGPU", select(3, devices("echo No devices were found; exit 6")))
    assert.equal("ENOGPU", select(3, devices("echo something else")))
  end)

  it("has help on every method", function()
    for name, method in pairs(require("tidemark.backend.slurm.client").methods) do
      assert.matches("^slurm:" .. name, manual.describe(method))
      assert.matches("slurm:" .. name, manual.describe(slurm))
    end
    assert.matches("executor", manual.describe(tm.slurm))
  end)

  it("sees through sbatch's abbreviations of flags", function()
    assert.matches("Tidemark sets %-%-output", (select(2, request.check_flag("--out=x"))))
    assert.matches("'partition'", (select(2, request.check_flag("--part=x"))))
    assert.matches("'memory'", (select(2, request.check_flag("--mem=1"))))
    assert.equal("--time-min", request.check_flag("--time-min=1"))
  end)
end)

describe("a line for a login shell", function()
  local words = { "it's", 'a "b"', "$HOME `id` $(id)", "back\\slash\\", "!!", "*", "", "\31;#" }

  for _, shell in ipairs({ "sh", "bash", "zsh", "fish" }) do
    it("keeps every word in " .. shell, function()
      local line = require("tidemark.backend.slurm.client.executors").shell_line({
        "printf",
        "<%s>",
        table.unpack(words),
      })
      local box = sandbox.new()
      local printed = box:run({ shell, "-c", line }).stdout
      box:remove()
      assert.equal("<" .. table.concat(words, "><") .. ">", printed)
    end)
  end
end)
