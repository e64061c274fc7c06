local core = require "tidemark.core"
local fetching = require "spec.support.fetching"
local file_server = require "spec.support.file_server"
local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local OCI = "application/vnd.oci.image."
local DEFINITION = [[
Bootstrap: scratch
%%setup
  mkdir -p "$APPTAINER_ROOTFS/bin"
  ln -s busybox "$APPTAINER_ROOTFS/bin/sh"
%%files
  %s /bin/busybox
  greeting /greeting
%%post
  %s
]]

tools.describe("Apptainer", function()
  local box, server

  setup(function()
    server = file_server.start()
  end)

  teardown(function()
    server:stop()
  end)

  before_each(function()
    box = sandbox.new()
    box.env.PATH = tools.apptainer_bin .. ":/usr/bin:/bin"
    box.env.APPTAINER_CONFIGDIR = box:path("config")
    box.env.APPTAINER_NOHTTPS = "true"
    -- The host's fakeroot cannot start in an image as bare as these.
    box.env.APPTAINER_IGNORE_FAKEROOT_COMMAND = "true"
    box:run({ "cp", sandbox.program, "tidemark" })
    box.program = box:path("tidemark")
  end)

  after_each(function()
    box:remove()
  end)

  local function as_user(argv, options)
    if core.system.identity().uid ~= 0 then
      return box:run(argv, options)
    end
    box:run({ "chown", "-R", "--from=root", "nobody", box.dir })
    local prefix = { "setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups" }
    return box:run(tables.extend(prefix, argv), options)
  end

  local function fetch(image, arch)
    return as_user(fetching.argv(box, { image = image, runtime = "apptainer", arch = arch }))
  end

  local function read_inside(asset, path)
    local argv = { "apptainer", "exec", "--unsquash", asset.path, "/bin/busybox", "cat", path }
    local result = as_user(argv)
    assert(result.code == 0, result.stderr)
    return result.stdout
  end

  local function define(post)
    box:write("images/greeting", "hello\n")
    box:write("images/a.def", DEFINITION:format(fs.which("busybox"), post))
  end

  local function put_object(kind, media_type, content)
    local digest = "sha256:" .. core.system.sha256(content)
    server:put(("v2/tool/%s/%s"):format(kind, digest), content)
    return { mediaType = media_type, digest = digest, size = #content }
  end

  local function manifest_of(config, layer)
    local media_type = OCI .. "manifest.v1+json"
    local manifest = { schemaVersion = 2, mediaType = media_type, config = config }
    manifest.layers = { layer }
    return core.json.encode(manifest), media_type
  end

  local function put_image(architecture)
    box:write("root/arch", architecture)
    box:run({ "install", "-D", fs.which("busybox"), "root/bin/busybox" })
    box:run({ "ln", "-sf", "busybox", "root/bin/sh" })
    local tar = box:run({ "tar", "-C", "root", "-c", "." }).stdout
    local platform = { os = "linux", architecture = architecture }
    local rootfs = { type = "layers", diff_ids = { "sha256:" .. core.system.sha256(tar) } }
    local config = core.json.encode(tables.merge(platform, { rootfs = rootfs, config = {} }))
    local manifest, media_type = manifest_of(
      put_object("blobs", OCI .. "config.v1+json", config),
      put_object("blobs", OCI .. "layer.v1.tar", tar)
    )
    return tables.merge(put_object("manifests", media_type, manifest), { platform = platform })
  end

  it("builds a definition once, and again when one of its files changes", function()
    define("/bin/busybox cp /greeting /copy")
    local asset = fetching.asset_of(fetch("images/a.def"))
    assert.equal("hello\n", read_inside(asset, "/copy"))
    assert.equal("sha256:" .. core.system.sha256(fs.read(asset.path)), asset.digest)
    assert.is_true(fetching.passes_check(box, asset))

    local argv = fetching.argv(box, { image = "images/a.def", runtime = "apptainer" })
    local again = fetching.asset_of(as_user(tables.extend({ "env", "PATH=/nowhere" }, argv)))
    assert.same({ asset.digest, false }, { again.digest, again.fetched })

    box:write("images/greeting", "howdy\n")
    assert.equal("howdy\n", read_inside(fetching.asset_of(fetch("images/a.def")), "/copy"))
  end)

  it("keeps nothing of a build that fails, or whose files change under it", function()
    define("echo no compiler >&2; exit 7")
    assert.matches("apptainer failed.*no compiler", fetch("images/a.def").stderr)
    assert.same({}, fetching.cached_files(box))
    define("true\n%setup\n  echo other >" .. box:path("images/greeting"))
    assert.matches("has changed since it was planned", fetch("images/a.def").stderr)
    assert.same({}, fetching.cached_files(box))
  end)

  it("does not build for another architecture", function()
    define("true")
    assert.matches("s390x cannot be built here", fetch("images/a.def", "s390x").stderr)
  end)

  it("pulls docker:// for the architecture that is asked", function()
    local index = { schemaVersion = 2, mediaType = OCI .. "index.v1+json" }
    index.manifests = { put_image("amd64"), put_image("arm64") }
    server:put("v2/tool/manifests/1", core.json.encode(index))
    for arch, expected in pairs({ x86_64 = "amd64", aarch64 = "arm64" }) do
      local asset = fetching.asset_of(fetch(("docker://%s/tool:1"):format(server.host), arch))
      local offset = fs.read(asset.path):find("hsqs", 1, true) - 1
      local argv = { "unsquashfs", "-offset", tostring(offset), "-cat", asset.path, "arch" }
      assert.equal(expected, box:run(tables.extend({ "env" }, argv)).stdout)
    end
  end)

  it("pulls oras://", function()
    local sif = fs.read(tools.busybox_image(box, "sif"))
    local layer = put_object("blobs", "application/vnd.sylabs.sif.layer.v1.sif", sif)
    layer.annotations = { ["org.opencontainers.image.title"] = "busybox.sif" }
    local config = put_object("blobs", "application/vnd.sylabs.sif.config.v1+json", "{}")
    server:put("v2/tool/manifests/sif", (manifest_of(config, layer)))
    local asset = fetching.asset_of(fetch(("oras://%s/tool:sif"):format(server.host)))
    assert.equal(layer.digest, asset.digest)
  end)
end)
