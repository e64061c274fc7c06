local cli = require "tidemark.frontend.cli"
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local box

before_each(function()
  box = sandbox.new()
end)

after_each(function()
  box:remove()
end)

describe("--help", function()
  it("lists every file of cli/commands", function()
    local help = box:tidemark("--help").stdout
    local files = fs.list("lua/tidemark/frontend/cli/commands")
    assert.equal(#files, #cli.COMMANDS)
    for _, file in ipairs(files) do
      assert.matches("\n   " .. file:match("^[^.]+") .. " ", help)
    end
  end)

  for _, name in ipairs(cli.COMMANDS) do
    it(("of %s has a summary, and examples whose flags exist"):format(name), function()
      local result = box:tidemark(name, "--help")
      assert.same({ 0, "" }, { result.code, result.stderr })
      assert.equal(result.stdout, box:tidemark("help", name).stdout)
      local reference, examples = result.stdout:match("^(Usage: tidemark.*)\nExamples:\n(.*)$")
      local summary = require("tidemark.frontend.cli.commands." .. name).summary
      assert.matches(summary, reference, 1, true)
      assert.matches("tidemark " .. name, examples)
      for example in examples:gmatch("tidemark " .. name .. "( [^\n|]*)") do
        local part = reference:find("<command>") and example:match("%S+")
        local flags = part and box:tidemark(name, part, "--help").stdout or reference
        for flag in
          example:gsub("%S+%.lua .*", name == "exec" and "" or "%0"):gmatch(" (%-%-[%w-]+)")
        do
          assert.matches(flag:gsub("%-", "%%-") .. "[] ,\n]", flags)
        end
      end
      for line in result.stdout:gmatch("[^\n]+") do
        assert.is_true(#line <= 100, line)
      end
    end)
  end

  it("suggests a command for a misspelt one", function()
    for _, words in ipairs({ { "docter" }, { "help", "docter" } }) do
      local result = box:tidemark(table.unpack(words))
      assert.equal(2, result.code)
      assert.matches("did you mean 'doctor'?", result.stderr, 1, true)
    end
  end)

  it("fails if it cannot be written", function()
    assert.equal(3, box:run({ "sh", "-c", '"$0" run --help >/dev/full', sandbox.program }).code)
  end)
end)

describe("with no Slurm at all", function()
  local function provide(...)
    for _, program in ipairs({ ... }) do
      assert(lfs.link(fs.which(program), box:path("bin/" .. program), true))
    end
  end

  local function doctor(...)
    local result = box:tidemark("doctor", "--format", "json", ...)
    local statuses = {}
    for _, check in ipairs(assert(json.decode(result.stdout), result.stderr).checks) do
      statuses[check.name] = check.status
    end
    return statuses, result.code
  end

  before_each(function()
    assert(lfs.mkdir(box:path("bin")))
    box.env.PATH = box:path("bin")
    provide("bash", "timeout")
  end)

  it("doctor checks this machine, and leaves nothing behind", function()
    box:write("bin/apptainer", "#!/bin/sh\n", { executable = true })
    local sound = { tools = "ok", run_folder = "ok", containers = "ok" }
    assert.same({ tables.merge(sound, { slurm = "warning", gpus = "skipped" }), 0 }, { doctor() })
    assert.same({ "bin" }, fs.list(box.dir))
    assert.matches("\nwarning +slurm +no Slurm", box:tidemark("doctor").stdout)
  end)

  it("doctor fails for a missing tool, an impossible folder and a site that needs Slurm", function()
    os.remove(box:path("bin/timeout"))
    box:write("site.lua", "return { backend = 'slurm' }")
    local statuses, code = doctor("--site", "site.lua", "--dir", "site.lua/runs")
    assert.same(
      { "failed", "failed", "failed" },
      { statuses.tools, statuses.run_folder, statuses.slurm }
    )
    assert.same({ "warning", 3 }, { statuses.containers, code })
  end)

  it("nodes names the missing command", function()
    local result = box:tidemark("nodes")
    assert.equal(3, result.code)
    assert.matches("cannot run scontrol", result.stderr)
  end)

  it("extend refuses a bad time and a local run", function()
    assert.matches("%-%-by: .*hours or minutes", box:tidemark("extend", "--by", "1:30").stderr)
    box.env.PATH = nil
    assert.equal(0, box:tidemark("run", "hello", "--backend", "local").code)
    local result = box:tidemark("extend", "--by", "1m")
    assert.equal(2, result.code)
    assert.matches("has no Slurm jobs", result.stderr)
  end)
end)
