local cloudai = require "spec.recipe.import.cloudai_files"
local laptop = require "spec.commands.laptop"
local oscar = require "spec.recipe.import.oscar_files"

describe("a mistake that shows only once the files are imported", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  -- What stands before the field's name in the message.
  local function position(...)
    local result = box:tidemark("run", "--backend", "local", ...)
    assert.equal(2, result.code, result.stderr)
    return result.stderr:match("tidemark: (.-): ")
  end

  local function in_oscar(old, new, ...)
    box:write("config.yaml", (oscar.CONFIG:gsub(old, new)))
    box:write("runs.csv", oscar.TABLE)
    box:write("val/image.jpg", "")
    return position("config.yaml", "runs.csv", ...)
  end

  local function nccl(rest)
    box:write("t.toml", cloudai.test("t", "NcclTest", rest))
  end

  it("is at its line of OSCAR's file", function()
    assert.equal("config.yaml:15", in_oscar('"image"', "/absent.sif"))
    assert.equal("config.yaml:7", in_oscar("nodes: 1\n", "%0    mem_per_cpu: 1G\n"))
  end)

  it("is at its line of CloudAI's test, also by way of a scenario", function()
    nccl('[cmd_args]\ndocker_image_url = "/absent.sqsh"')
    assert.equal("t.toml:5", position("t.toml"))
    box:write("s.toml", cloudai.scenario('name = "s"', 'id = "a"\ntest_name = "t"'))
    assert.equal("t.toml:5", position("s.toml", "t.toml"))
    nccl('[[git_repos]]\nurl = "/r"\ncommit = "a b"\n[cmd_args]\ndocker_image_url = "/"')
    assert.equal("t.toml:4", position("t.toml"))
  end)

  it("names the files where no line is to blame", function()
    assert.equal("config.yaml, runs.csv", in_oscar("^", "", "--set", "scenario=none"))
  end)
end)
