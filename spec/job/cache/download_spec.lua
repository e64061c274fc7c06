local core = require "tidemark.core"
local fetching = require "spec.support.fetching"
local file_server = require "spec.support.file_server"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"
local terminal = require "spec.support.terminal"

local CONTENT = ("0123456789"):rep(30000)
local PART = 131072

describe("a dataset from a URL", function()
  local server, box, name, spec
  local count = 0

  setup(function()
    server = file_server.start()
  end)

  teardown(function()
    server:stop()
  end)

  before_each(function()
    box = sandbox.new()
    count = count + 1
    name = ("file%d.bin"):format(count)
    spec = { url = server:put(name, CONTENT), sha256 = core.system.sha256(CONTENT) }
  end)

  after_each(function()
    box:remove()
  end)

  local function assert_whole(asset)
    assert.is_true(fs.read(asset.path) == CONTENT)
    assert.equal("sha256:" .. spec.sha256, asset.digest)
    assert.is_true(fetching.passes_check(box, asset))
    assert.same({}, fs.glob(asset.home, "work.*/*"))
  end

  local function await_part()
    sandbox.await("a part of the download", function()
      local file = fs.glob(box.dir, "cache/datasets/*/work.*/download")[1]
      return file and lfs.attributes(file, "size") == PART
    end)
  end

  local function start_and_stall()
    server:put(name .. ".stall", tostring(PART))
    local child = box:spawn(fetching.argv(box, spec))
    await_part()
    return child
  end

  local function signal(child, signal_name)
    assert.equal(0, box:run({ "kill", "-" .. signal_name, tostring(child:pid()) }).code)
  end

  local function leave_part(content)
    local home = fetching.describe(box, spec).home
    assert(fs.make_dirs(home))
    assert(fs.write(home .. "/partial", content))
  end

  it("is fetched once, in plain lines, and then needs no program", function()
    local first = box:run(fetching.argv(box, spec))
    assert.matches("downloading " .. spec.url .. "\n", first.stderr, 1, true)
    assert.not_matches("[\r\27]", first.stderr)
    assert.is_true(fetching.asset_of(first).fetched)
    local second = box:run(fetching.argv(box, spec), { env = { PATH = "/nowhere" } })
    assert.same({ false, "" }, { fetching.asset_of(second).fetched, second.stderr })
    assert_whole(fetching.asset_of(second))
    assert.equal(name, fs.basename(fetching.asset_of(second).path))
    assert.same({ "whole" }, server:requests(name))
  end)

  it("is fetched once by processes that start together", function()
    server:put(name .. ".stall", tostring(PART))
    local children = {}
    for index = 1, 5 do
      children[index] = box:spawn(fetching.argv(box, spec))
    end
    await_part()
    assert.is_nil(fs.kind(fetching.describe(box, spec).path))
    server:remove(name .. ".stall")
    local fetchers = 0
    for _, child in ipairs(children) do
      local asset = fetching.asset_of(sandbox.finish(child))
      fetchers = fetchers + (asset.fetched and 1 or 0)
      assert.is_true(fs.read(asset.path) == CONTENT)
    end
    assert.same({ 1, { "whole" } }, { fetchers, server:requests(name) })
  end)

  it("resumes after a broken connection", function()
    server:put(name .. ".cut", "1000")
    assert_whole(fetching.fetch(box, spec))
    assert.same({ "whole", "bytes=1000-" }, server:requests(name))
  end)

  it("starts again where the server has no ranges", function()
    server:put(name .. ".cut", "1000")
    server:put(name .. ".plain", "")
    assert_whole(fetching.fetch(box, spec))
    assert.same({ "whole", "bytes=1000-", "whole" }, server:requests(name))
  end)

  it("starts again if the part was damaged", function()
    leave_part("junk")
    assert_whole(fetching.fetch(box, spec))
    assert.same({ "bytes=4-", "whole" }, server:requests(name))
  end)

  it("uses a part that is complete", function()
    leave_part(CONTENT)
    assert_whole(fetching.fetch(box, spec))
    assert.same({ "bytes=300000-" }, server:requests(name))
  end)

  it("shows progress on a terminal, and resumes after Ctrl-C", function()
    server:put(name .. ".stall", tostring(PART))
    local screen <close> = terminal.open(box, fetching.argv(box, spec))
    screen:await("%[0%.1 MiB, %d+s%] downloading")
    await_part()
    screen:press("C-c")
    assert.equal(1, screen:exit_code())
    assert.matches("EINTR: interrupted", screen:screen())
    assert.not_matches("MiB", screen:screen())
    server:remove(name .. ".stall")
    assert_whole(fetching.fetch(box, spec))
    assert.same({ "whole", "bytes=131072-" }, server:requests(name))
  end)

  it("resumes after SIGKILL, while the dead fetcher's curl lives on", function()
    local killed <close> = start_and_stall()
    signal(killed, "KILL")
    sandbox.finish(killed)
    local heir <close> = box:spawn(fetching.argv(box, spec))
    sandbox.await("the second request", function()
      return server:requests(name)[2]
    end)
    server:remove(name .. ".stall")
    assert_whole(fetching.asset_of(sandbox.finish(heir)))
    assert.same({ "whole", "bytes=131072-" }, server:requests(name))
  end)

  it("waits for another host until it falls silent, and survives its return", function()
    local sleeper <close> = start_and_stall()
    signal(sleeper, "STOP")
    local owner = fs.glob(box.dir, "cache/datasets/*/drivers/*/owner")[1]
    assert(fs.write(owner, core.json.encode({ host = "login2", pid = 7, heartbeat = 1 })))
    server:remove(name .. ".stall")

    local screen <close> = terminal.open(box, fetching.argv(box, spec))
    screen:await("%[%ds%] waiting for process 7 on login2")
    assert.same({ "whole" }, server:requests(name))
    lfs.touch(owner, 1000, 1000)
    assert.equal(0, screen:exit_code())

    signal(sleeper, "CONT")
    local asset = fetching.asset_of(sandbox.finish(sleeper))
    assert.is_false(asset.fetched)
    assert_whole(asset)
  end)

  it("is fetched again if a purge took the file", function()
    os.remove(fetching.fetch(box, spec).path)
    assert_whole(fetching.fetch(box, spec))
  end)

  it("refuses a wrong checksum and keeps nothing", function()
    local refusal =
      fetching.problem(fetching.fetch, box, { url = spec.url, sha256 = ("0"):rep(64) })
    assert.equal("EUSAGE", refusal.code)
    assert.matches("wrong checksum.*" .. spec.sha256, refusal.message)
    assert.same({}, fetching.cached_files(box))
  end)

  it("sends credentials, and shows them nowhere", function()
    server:put(name .. ".login", "Basic bWU6aHVudGVyMg==")
    local url = spec.url
    spec.url = url:gsub("//", "//me:hunter3@")
    local refusal = fetching.problem(fetching.fetch, box, spec)
    assert.equal("ENETWORK", refusal.code)
    assert.matches("401", refusal.message)
    assert.not_matches("hunter", refusal.message)
    spec.url = url:gsub("//", "//me:hunter2@")
    assert_whole(fetching.fetch(box, spec))
    assert.equal(1, box:run({ "grep", "-r", "hunter", "cache" }).code)
  end)
end)
