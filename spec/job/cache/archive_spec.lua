local core = require "tidemark.core"
local fetching = require "spec.support.fetching"
local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"

-- tar and zip would not store most of these members. Each is TYPE, NAME and a link's TARGET.
local PACK = [[
import json, sys, tarfile, zipfile
TYPES = dict(file=tarfile.REGTYPE, link=tarfile.SYMTYPE, hard=tarfile.LNKTYPE, fifo=b"6")
members = [(member + [""])[:3] for member in json.loads(sys.argv[2])]
if sys.argv[1] == "tar":
    with tarfile.open("archive", "w") as archive:
        for kind, name, target in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = TYPES[kind], target
            archive.addfile(info)
else:
    with zipfile.ZipFile("archive", "w") as archive:
        for kind, name, target in members:
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o120777 if kind == "link" else 0o100644) << 16
            archive.writestr(info, target)
]]

describe("unpacking", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function unpack()
    local sha256 = core.system.sha256(box:read("archive"))
    return fetching.fetch(
      box,
      { url = "file://" .. box:path("archive"), sha256 = sha256, unpack = true }
    )
  end

  local function assert_refused(reason)
    local refusal = fetching.problem(unpack)
    assert.equal("EUSAGE", refusal.code)
    assert.matches(reason, refusal.message, 1, true)
    assert.same({}, fetching.cached_files(box))
    assert.is_false(box:exists("outside"))
  end

  for format, command in pairs({
    tar = "tar -cf archive top",
    gzip = "tar -czf archive top",
    xz = "tar -cJf archive top",
    zip = "zip -qry archive.zip top && mv archive.zip archive",
  }) do
    it("takes " .. format .. ", with odd names and links that stay inside", function()
      box:write('top/a "b" -> ..c/é', "text")
      local links = "(cd top && ln -s ../top/a*/é soft && ln a*/é hard) && "
      assert.equal(0, box:run({ "sh", "-c", links .. command }).code)
      local asset = unpack()
      assert.equal("text", fs.read(asset.path .. "/top/soft"))
      assert.equal("text", fs.read(asset.path .. "/top/hard"))
      assert.equal("sha256:" .. core.system.sha256(box:read("archive")), asset.digest)
      assert.is_true(fetching.passes_check(box, asset))
    end)
  end

  local both, only_tar = { "tar", "zip" }, { "tar" }
  for _, case in ipairs({
    { both, "through '..'", { { "file", "a/../../outside" } } },
    { both, "absolute path", { { "file", "BOX/outside" } } },
    { both, "leads outside", { { "link", "a", "BOX" } } },
    { both, "leads outside", { { "link", "a/b", "../../outside" } } },
    { both, "leads outside", { { "link", "a/up", ".." }, { "link", "b", "a/up/.." } } },
    { both, "through a symbolic link", { { "link", "a", "BOX" }, { "file", "./a/outside" } } },
    { both, "place of a symbolic link", { { "link", "a", "BOX/outside" }, { "file", "a" } } },
    { both, "in circles", { { "link", "a", "a" } } },
    { { "zip" }, "through '..'", { { "file", "..\\outside" } } },
    { only_tar, "absolute path", { { "hard", 'a" link to "b', "BOX/archive" } } },
    { only_tar, "through '..'", { { "hard", "a", "../../download" } } },
    { only_tar, "leads outside", { { "link", "a/b", ".." }, { "hard", "c", "a/b" } } },
    { only_tar, "neither a file", { { "fifo", "a" } } },
  }) do
    local members = core.json.encode(case[3])
    for _, format in ipairs(case[1]) do
      it(("refuses a %s of %s"):format(format, members), function()
        local argv = { "python3", "-c", PACK, format, (members:gsub("BOX", box.dir)) }
        assert.equal(0, box:run(argv, { env = { HOME = os.getenv("HOME") } }).code)
        assert_refused(case[2])
      end)
    end
  end

  it("refuses what is no archive", function()
    box:write("archive", "<html>")
    local refusal = fetching.problem(unpack)
    assert.equal("EUSAGE", refusal.code)
    assert.same({}, fetching.cached_files(box))
  end)
end)
