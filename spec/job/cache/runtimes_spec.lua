-- Stand-ins record the command lines of the runtimes that the specs cannot run.
local core = require "tidemark.core"
local fetching = require "spec.support.fetching"
local sandbox = require "spec.support.sandbox"

local ID = ("c"):rep(64)
local RECORDER = [[
#!/bin/sh
echo "${0##*/} $*" >>"$HOME/calls"
for word; do
  case $word in image.*) printf image >"$word" ;; esac
done
[ -z "$FAILURE" ] || { echo "$FAILURE" >&2; exit 1; }
]] .. "echo " .. ID

describe("pulling", function()
  local box

  before_each(function()
    box = sandbox.new()
    for _, program in ipairs({ "enroot", "podman", "singularity" }) do
      box:write("bin/" .. program, RECORDER, { executable = true })
    end
    box.env.PATH = box:path("bin") .. ":/usr/bin:/bin"
  end)

  after_each(function()
    box:remove()
  end)

  local function calls(runtime, image, arch)
    box:write("calls", "")
    local spec = { image = image, runtime = runtime, arch = arch }
    local asset = fetching.asset_of(box:run(fetching.argv(box, spec)))
    assert.equal("sha256:" .. core.system.sha256("image"), asset.digest)
    return box:read("calls")
  end

  it("spells a name as enroot does", function()
    for written, expected in pairs({
      ["registry.example/a/b:1"] = "registry.example#a/b:1",
      ["registry.example:5000#b"] = "registry.example:5000#b",
      ["registry.example/b:1@sha256:" .. ID] = "registry.example#b:sha256:" .. ID,
      ["team/b:1"] = "team/b:1",
      ["docker.io/b"] = "registry-1.docker.io#library/b",
      ["index.docker.io#team/b:1"] = "registry-1.docker.io#team/b:1",
    }) do
      local command = ("enroot import --output image.sqsh -- docker://%s\n"):format(expected)
      assert.equal(command, calls("pyxis", "docker://" .. written))
    end
    assert.matches("^enroot import %-%-arch s390x ", calls("pyxis", "docker://b", "s390x"))
  end)

  it("saves what Podman pulled as an archive", function()
    assert.equal(
      "podman pull --quiet --arch s390x docker://registry.example/b:1\n"
        .. ("podman save --format docker-archive --output image.tar %s\n"):format(ID),
      calls("podman", "docker://registry.example/b:1", "s390x")
    )
  end)

  it("leaves out a tag that has a digest beside it, and never a port", function()
    for _, runtime in ipairs({ "podman", "singularity" }) do
      for _, name in ipairs({ "registry.example:5000/b:1", "registry.example:5000/b" }) do
        local pulled = calls(runtime, ("docker://%s@sha256:%s"):format(name, ID))
        assert.matches(" docker://registry.example:5000/b@sha256:" .. ID .. "\n", pulled, 1, true)
      end
    end
  end)

  it("calls Singularity by its name", function()
    assert.equal(
      "singularity pull --disable-cache image.sif oras://registry.example/b:1\n",
      calls("singularity", "oras://registry.example/b:1")
    )
  end)

  it("reports a failure in the runtime's words, and keeps nothing", function()
    local argv = fetching.argv(box, { image = "docker://registry.example/b", runtime = "pyxis" })
    local result = box:run(argv, { env = { FAILURE = "manifest unknown" } })
    assert.not_equal(0, result.code)
    assert.matches("enroot failed with exit code 1\n  manifest unknown", result.stderr)
    assert.same({}, fetching.cached_files(box))
  end)
end)
