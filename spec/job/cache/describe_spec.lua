local core = require "tidemark.core"
local fetching = require "spec.support.fetching"
local sandbox = require "spec.support.sandbox"

local SHA256, COMMIT = ("a"):rep(64), ("b"):rep(40)
local URL = "https://data.example/a.tar"

describe("describing an asset", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function key(spec)
    return fetching.describe(box, spec).key
  end

  it("finds the cache by the site, XDG_CACHE_HOME, then the home folder", function()
    local function cache_dir(site, xdg)
      local code = ('io.write(require("tidemark.util.cache_folder").dir(%s)) return'):format(site)
      local result = box:run({ sandbox.program, "-e", code }, { env = { XDG_CACHE_HOME = xdg } })
      return result.stdout
    end
    assert.equal(box:path("big"), cache_dir('{ cache = "~/big/" }', "/xdg"))
    assert.equal("/xdg/tidemark", cache_dir("{}", "/xdg"))
    assert.equal(box:path(".cache/tidemark"), cache_dir("{}", "relative"))
    assert.equal(box:path(".cache/tidemark"), cache_dir("nil", false))
  end)

  it("starts paths at the recipe or at home, and writes nothing", function()
    box:write("corpus/a", "")
    local asset = fetching.describe(box, { path = "corpus" })
    assert.same({ box:path("corpus"), true }, { asset.path, asset.is_folder })
    assert.equal(os.getenv("HOME") .. "/x", fetching.describe(box, { path = "~/x" }).path)
    fetching.describe(box, { image = "docker://registry.example/a:1", runtime = "apptainer" })
    assert.is_false(box:exists("cache"))
  end)

  it("keeps credentials out of the whole asset", function()
    local url = "https://me:hun@ter2@data.example/a?id=3&X-Amz-Signature=hunter2"
    local asset = fetching.describe(box, { url = url, sha256 = SHA256 })
    assert.equal("https://data.example/a?id=3&X-Amz-Signature=...", asset.source)
    assert.not_matches("ter2", core.json.encode(asset))
    asset = fetching.describe(box, { git = "https://hunter2@git.example/a", commit = COMMIT })
    assert.not_matches("hunter2", core.json.encode(asset))
  end)

  it("keys by what decides the content", function()
    local plain = key({ url = URL, sha256 = SHA256 })
    assert.equal(plain, key({ url = "https://mirror.example/a.tar", sha256 = SHA256:upper() }))
    assert.not_equal(plain, key({ url = URL, sha256 = SHA256, unpack = true }))
    assert.not_equal(
      key({ git = "a", commit = COMMIT }),
      key({ git = "a", commit = COMMIT, submodules = true })
    )
    local function image_key(runtime, arch)
      return key({ image = "docker://registry.example/a:1", runtime = runtime, arch = arch })
    end
    assert.equal(image_key("apptainer", "arm64"), image_key("singularity", "aarch64"))
    assert.not_equal(image_key("apptainer", "arm64"), image_key("apptainer", "amd64"))
    assert.not_equal(image_key("apptainer"), image_key("podman"))
  end)

  it("keys a definition by its text and all that it copies", function()
    local definition = table.concat({
      "Bootstrap: localimage\nFrom: base.sif\n%files\n  # a remark",
      '  "a b" /a\n  src /src\n  *.c /c\n%files from build\n  /made /made\n%post\n  true\n',
    }, "\n")
    local inputs = { "base.sif", "a b", "src/deep/file", ".hidden.c" }
    for _, name in ipairs(inputs) do
      box:write(name, "1")
    end
    box:write("a.def", definition)
    local spec = { image = "a.def", runtime = "apptainer" }
    local before = key(spec)
    box:write("unrelated", "1")
    box:write("a b", "1")
    assert.equal(before, key(spec))
    for _, name in ipairs(inputs) do
      box:write(name, "2")
      assert.not_equal(before, key(spec), name)
      before = key(spec)
    end
    box:write("a.def", definition .. "  false\n")
    assert.not_equal(before, key(spec))
  end)

  for _, case in ipairs({
    { { url = URL }, "curl -fL 'https://data.example/a.tar' | sha256sum" },
    { { url = URL, sha256 = "abc" }, "64 hexadecimal digits" },
    { { url = "--output=x", sha256 = SHA256 }, "url must start with" },
    { { url = URL .. "\noutput=x", sha256 = SHA256 }, "control character" },
    { { url = URL, path = "a" }, "exactly one of" },
    { { path = "a", sha256 = SHA256 }, "sha256 goes with url" },
    { { path = URL }, "this is a URL" },
    { { git = "a", commit = "v1.0" }, "git ls-remote 'a'" },
    { { git = "a", commit = "bbbbbbb" }, "full id" },
    { { git = "--upload-pack=x", commit = COMMIT }, "git must be a path" },
    { { git = "ext::true", commit = COMMIT }, "git must be a path" },
    { { image = "a.sif", runtime = "pyxis" }, "pyxis cannot use a SIF file; use docker://" },
    { { image = "a.def", runtime = "podman" }, "podman cannot use a definition file" },
    { { image = "oras://registry.example/a", runtime = "podman" }, "cannot use an oras://" },
    { { image = "a.tar", runtime = "apptainer" }, "apptainer build IMAGE.sif docker-archive:" },
    { { image = "a.sif", runtime = "aptainer" }, "did you mean 'apptainer'?" },
    { { image = "a.sif", runtime = "apptainer", arch = "--x" }, "unknown arch" },
    { { image = "docker://--x", runtime = "podman" }, "is not of the form" },
    { { image = "docker://me:pw@registry.example/a", runtime = "podman" }, "cannot hold a login" },
    { { image = "docker://a:1@sha256:abc", runtime = "podman" }, "64 hexadecimal digits" },
    { { image = "library://a", runtime = "apptainer" }, "library:// is not supported" },
    { { image = "none.def", runtime = "apptainer" }, "none.def: No such file" },
  }) do
    it("refuses " .. core.json.encode(case[1]), function()
      local refusal = fetching.problem(fetching.describe, box, case[1])
      assert.equal("EUSAGE", refusal.code)
      assert.matches("recipe.lua:1: ", refusal.message, 1, true)
      assert.matches(case[2], refusal.message, 1, true)
    end)
  end
end)
