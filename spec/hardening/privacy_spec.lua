-- What other users of a node can see or prepare, even under a umask that hides nothing.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

local UID = core.system.identity().uid

describe("on a shared node", function()
  local box

  local function run(fields)
    box:write("r.lua", "return tm.recipe {\n" .. fields .. "\n}\n")
    local command = 'umask 0; exec "$0" run r.lua --backend local --site site.lua --dir out'
    return box:run({ "bash", "-c", command, sandbox.program })
  end

  local STAGED = 'datasets = { corpus = { path = "corpus", stage = "keep" } },'

  before_each(function()
    box = sandbox.new()
    box:write("site.lua", 'return tm.site { scratch = "$HOME/disk", cache = "cache" }')
    box:write("corpus/text", "words\n")
  end)

  after_each(function()
    box:remove()
  end)

  it("the cache, scratch and kept copies are closed to others", function()
    local result = run(STAGED .. 'run = "stat -c %A {{job.scratch}}"')
    assert.equal(0, result.code, result.stderr)
    assert.equal("drwx------\n", box:read("out/trials/1.1/stdout"))
    for _, name in ipairs({ "cache", "cache/datasets", "disk/tidemark-" .. UID }) do
      assert.equal("rwx------", lfs.attributes(box:path(name), "permissions"), name)
    end
  end)

  it("nothing is staged through a link that waits under the user's name", function()
    assert(fs.make_dirs(box:path("disk/lure")))
    assert(lfs.link("lure", box:path("disk/tidemark-" .. UID), true))
    local result = run(STAGED .. 'run = "true"')
    assert.equal(1, result.code, result.stderr)
    assert.matches("cannot make the folder", result.stderr)
    assert.same({}, fs.list(box:path("disk/lure")))
  end)

  for name, complaint in pairs({
    ["disk/tidemark-" .. UID] = "cannot make the folder",
    ["cache/datasets"] = "belongs to another user",
  }) do
    it("a folder " .. name .. " that another user made is refused", function()
      if UID ~= 0 then
        pending("only root can give a folder away")
      end
      assert(fs.make_dirs(box:path(name)))
      assert.equal(0, box:run({ "chown", "1", name }).code)
      assert.matches(complaint, run(STAGED .. 'run = "true"').stderr)
      assert.same({}, fs.list(box:path(name)))
    end)
  end

  it("Ray does not take a folder that waits under the name of its link", function()
    box:write("site.lua", ('return tm.site { scratch = "$HOME/%s" }'):format(("long"):rep(12)))
    local result = run([[
      setup = 'lure=/dev/shm/ray-$(basename {{job.scratch}}); mkdir "$lure"; echo "$lure" >lure',
      services = { ray = tm.services.ray { program = "echo", python = "true" } }, run = "true",
    ]])
    local lure = box:read("out/trials/1.1/lure"):match("^/dev/shm/ray%-tm%.%x+")
    local entered = fs.list(lure)
    sandbox.execute({ "rm", "-r", lure })
    assert.same({}, entered)
    assert.equal(1, result.code)
    assert.matches("is someone else's", box:read("out/trials/1.1/service.ray.log"))
  end)

  it("a job's token is its own, and is in no file and no program's arguments", function()
    local result = run([[
      repeats = 2, env = { TOKEN = "{{job.token}}" },
      services = { idle = { run = "exec sleep 600", env = { TOKEN = "{{job.token}}" } } },
      run = [=[
        printf %s "$TOKEN" | rev
        ps -eww -o args >arguments
        cp -r {{job.scratch}} scratch
      ]=],
    ]])
    assert.equal(0, result.code, result.stderr)
    local token = box:read("out/trials/1.1/stdout"):match("%x*"):reverse()
    assert.equal(64, #token)
    assert.not_equal(box:read("out/trials/1.1/stdout"), box:read("out/trials/2.1/stdout"))
    assert.matches("sleep 600", box:read("out/trials/1.1/arguments"))
    local search = box:run({ "grep", "-rlF", token, "." })
    assert.same({ 1, "" }, { search.code, search.stdout })
  end)
end)
